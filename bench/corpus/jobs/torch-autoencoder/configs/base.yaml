data:
  path: data/profiles.npy
model:
  width: @width@
  latent: 8
training:
  batch_size: @batch_size@
  epochs: @epochs@
  learning_rate: 0.001
