# Our extension: Tiny-ImageNet under the IN-25 supertypes. Its runs are shipped.
benchmark: tiny-imagenet
models: [alexnet, resnet18]
images_per_subtype: 250
