NR > 1 {
  count[$column]++
  total[$column] += $4
}
END {
  for (key in count)
    print key "\t" count[key] "\t" total[key] / count[key]
}
