# Add this file to a study's own, to train its controls too:
#   subtype-shift train -f params/cifar100.yml -f params/controls.yml
controls: [two_stage, pretrained, repeats, uneven, k_sweep, forecast, remedies, second_opinion]
