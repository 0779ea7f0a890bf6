# The benchmark paper's smaller language workload (arXiv 2610.21555), for FineWeb-Edu's Parquet files:
#   muonkit train fineweb-edu --config examples/language-micro.yaml
model: gpt
tokenizer: gpt2
layers: 6
width: 256
heads: 8
context: 256
batch: 16
steps: 5000
schedule: cosine
final-lr: 0.1
optimizer: muon
lr: 0.01
auxiliary-lr: 0.0003
