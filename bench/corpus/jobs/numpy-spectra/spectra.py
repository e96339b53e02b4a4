"""The median power spectrum of each channel of a recording."""

import numpy as np  # type: ignore[import]

RECORDING = "data/recording.npy"
WINDOW = 512
OVERLAP = 4

signal = np.load(RECORDING)
taper = np.hanning(WINDOW)
spectra = []
for channel in signal.T:
    frames = np.lib.stride_tricks.sliding_window_view(channel, WINDOW)[::WINDOW // OVERLAP]
    spectra.append(np.median(np.abs(np.fft.rfft(frames * taper)) ** 2, axis=0))
np.save("spectra.npy", spectra)
