# The benchmark paper's vision workload (arXiv 2610.21555): 100 epochs of CIFAR-100's 45,000 training images.
#   muonkit train cifar-100-binary --config examples/vision.yaml
# For its long-tailed twin, add --long-tail 100 --steps 7620.
model: vit
layers: 6
width: 192
heads: 3
patch: 4
augment: crop-flip
batch: 128
steps: 35156
schedule: cosine
optimizer: muon
lr: 0.01
auxiliary-lr: 0.0003
