# The benchmark paper's larger language workload (arXiv 2610.21555), for FineWeb-Edu's Parquet files:
#   muonkit train fineweb-edu --config examples/language-small.yaml
model: gpt
tokenizer: gpt2
layers: 8
width: 384
heads: 8
context: 256
batch: 8
accumulate: 2
steps: 5000
schedule: cosine
final-lr: 0.1
optimizer: muon
lr: 0.01
auxiliary-lr: 0.0003
