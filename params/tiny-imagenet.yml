# Our extension: Tiny-ImageNet under the IN-25 supertypes. Its runs are shipped, and so are the
# paper's five architectures: -p image_size 224 -p models alexnet,resnet18,resnet50,vit_b_16,convnext_tiny
benchmark: tiny-imagenet
models: [alexnet, resnet18]
images_per_subtype: 250
