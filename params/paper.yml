# The paper's whole grid: Table 1's 22 rows, its controls and its k-sweep. docs/scale.md has more.
#   subtype-shift reproduce -f params/paper.yml --data DIR --out my-site --dry-run
# The site's chapters show these first settings, and the last model leads.
benchmark: imagenet25
models: [alexnet, resnet18, vit_b_16, convnext_tiny, resnet50]
controls: [pretrained, repeats, k_sweep]
cheap_model: resnet50
backbone: resnet50.a1_in1k

# Each entry is another study: the settings above, with these changes.
grid:
  - {benchmark: living17, controls: [two_stage]}
  - {benchmark: nonliving26, controls: [two_stage]}
  - {benchmark: inat25, controls: []}
  - {benchmark: cifar100, models: [alexnet, resnet18], controls: [two_stage], cheap_model: resnet9,
     backbone: resnet18.a1_in1k}
