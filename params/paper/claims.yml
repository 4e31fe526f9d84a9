# The numbers that arXiv:2608.00928 reports, in its units, model-extracted from its text.
# None of them is ours. "29..40" spans the rows of a table and is not a confidence interval;
# "..0.7" is an upper bound; "true" is a statement about every row. `models: all` is every
# architecture that the paper trains on the benchmark, and `primary` is ResNet-18 on CIFAR-100 and
# ResNet-50 elsewhere. scorecard/quantities.py defines each name.

datasets:
  - {where: Datasets, benchmarks: cifar100, models: any,
     says: {supertypes: 20, seen_subtypes: 60, unseen_subtypes: 40}}
  - {where: Table 4, benchmarks: imagenet25, models: any,
     says: {supertypes: 25, seen_subtypes: 383, unseen_subtypes: 3872, train_images: ..488644,
            seen_subtypes/dog: 117, seen_subtypes/fungus: 1}}
  - {where: Datasets, benchmarks: living17, models: any,
     says: {supertypes: 17, seen_subtypes: 34, unseen_subtypes: 34}}
  - {where: Datasets, benchmarks: nonliving26, models: any,
     says: {supertypes: 26, seen_subtypes: 52, unseen_subtypes: 52}}
  - {where: Appendix E, benchmarks: inat25, models: any,
     says: {supertypes: 25, seen_subtypes: 3427, unseen_subtypes: 3427, subtypes: 6854,
            species_threshold: 100, kingdoms: 3, train_images: 171000, test_images: 34000}}

calibration:
  - {where: RQ1, benchmarks: cifar100 imagenet25 living17 nonliving26, models: all,
     says: {accuracy_gap: 29..40}}
  - {where: RQ1, benchmarks: inat25, models: all, says: {accuracy_gap: 7..13}}
  - {where: RQ1, benchmarks: &five cifar100 imagenet25 living17 nonliving26 inat25, models: all,
     says: {confidence_gap: 2..16, calibration_gap: 5..28, unseen_accuracy: 30..70,
            unseen_confidence: 64..90, seen_ece: 2..22, unseen_ece: 9..46}}
  - {where: Figure 2, benchmarks: &large imagenet25 living17 nonliving26 inat25, models: resnet50,
     says: {seen_ece: 2..10, unseen_ece: 19..28}}
  - {where: Appendix C, benchmarks: imagenet25, models: resnet50,
     says: {seen_top_bin: 80, unseen_top_bin: 50}}
  - {where: Appendix D, benchmarks: *five, models: all,
     says: {binning_difference: ..0.7, nll_rises: true, brier_rises: true,
            nll_tracks_gap: 0.96, brier_tracks_gap: 0.95}}
  - {where: Appendix G, benchmarks: cifar100 imagenet25 living17 nonliving26, models: primary,
     says: {auroc_gap: 0.15..0.18}}
  - {where: Appendix G, benchmarks: *five, models: primary, says: {aurc_ratio: 2.3..18}}
  - {where: Appendix G, benchmarks: imagenet25, models: resnet50, says: {aurc_ratio: 18}}
  - {where: Appendix G, benchmarks: inat25, models: resnet50,
     says: {accuracy_gap: 12.6, auroc_gap: 0.05, aurc_ratio: 2.3}}

corruption:
  - where: RQ2
    columns: [benchmarks, models, matched_corruptions, corruption_loss, subtype_loss]
    rows:
      - [imagenet25, resnet50, 14, 18.6, 10.8]
      - [living17, resnet50, 11, 19.0, 8.9]
      - [nonliving26, resnet50, 11, 23.1, 16.2]
      - [inat25, resnet50, 3, 8.3, 3.8]
  - {where: RQ2, benchmarks: *large, models: resnet50,
     says: {mean_corruption_loss: 17.3, mean_subtype_loss: 9.9}}

recalibration:
  - {where: RQ3a, benchmarks: *large, models: resnet50,
     says: {temperature_relief: 18..57, temperature_gap: 7..17}}
  - {where: RQ3a, benchmarks: imagenet25, models: resnet50,
     says: {seen_ece: 2.5, temperature_seen_ece: 1.4, vector_seen_ece: 1.0,
            unseen_ece: 21.7, temperature_unseen_ece: 17.8, temperature: 1.2}}
  - {where: RQ3a, benchmarks: living17, models: resnet50,
     says: {temperature_unseen_ece: 19.6, vector_unseen_ece: 25.3}}
  - {where: RQ3a, benchmarks: inat25, models: resnet50,
     says: {temperature_seen_ece: 1.4, unseen_ece: 19.3, temperature_unseen_ece: 8.3,
            temperature_ece_ratio: 6, temperature: 1.65}}
  - {where: Appendix H, benchmarks: *large, models: all,
     says: {temperature_narrows: true, temperature_gap: 3.3..19.4, vector_gap: 5.1..23.4}}
  - {where: Appendix H, benchmarks: &imagenet imagenet25 living17 nonliving26, models: vit_b_16,
     says: {has_largest_gap: true, has_largest_temperature_gap: true}}
  - {where: Appendix I, benchmarks: *large, models: resnet50,
     says: {temperature: 1.2..1.7, oracle_temperature: 2..3, oracle_unseen_ece: 2..5,
            oracle_seen_ece: 10}}

detection:
  - {where: RQ3b, benchmarks: *imagenet, models: resnet50,
     says: {msp_auroc: 0.70, energy_auroc: 0.70, msp_tpr: 12..16}}
  - {where: RQ3b, benchmarks: inat25, models: resnet50,
     says: {msp_auroc: 0.56, energy_auroc: 0.56, msp_tpr: 6}}
  - {where: RQ3b, benchmarks: *large, models: resnet50,
     says: {mahalanobis_auroc: 0.45..0.47, msp_correct_only_fall: ..0.04,
            energy_correct_only_fall: ..0.04}}
  - where: Appendix G
    columns: [benchmarks, models, msp_auroc, msp_correct_only, energy_auroc, energy_correct_only]
    rows:
      - [imagenet25, resnet50, 0.723, 0.684, 0.711, 0.681]
      - [living17, resnet50, 0.723, 0.701, 0.698, 0.680]
      - [nonliving26, resnet50, 0.740, 0.714, 0.738, 0.702]
      - [inat25, resnet50, 0.563, 0.538, 0.563, 0.545]
  - {where: Appendix H, benchmarks: *large, models: all, says: {msp_auroc: 0.52..0.75}}

diversity:
  - {where: Figure 5, benchmarks: imagenet25, models: resnet50,
     says: {diversity_rho: -0.82, diversity_t: 4.2, seen_accuracy_t: 0.0,
            overconfidence: 21.6, triaged_overconfidence: 10.2}}
  - {where: Table 11, benchmarks: imagenet25, models: resnet50,
     says: {seen_accuracy/big_cat: 96.0, unseen_accuracy/big_cat: 5.3, seen_ece/big_cat: 2,
            unseen_ece/big_cat: 81, seen_ece/dog: 1.4, unseen_ece/dog: 2.2}}
  - {where: Table 12, benchmarks: imagenet25, models: resnet50, says: {k1_gap: 31, k4_gap: 23}}

controls:
  - where: Table 6
    columns: [benchmarks, models, accuracy_gap, confidence_gap, calibration_gap,
              two_stage_accuracy_gap, two_stage_confidence_gap, two_stage_calibration_gap,
              two_stage_change]
    rows:
      - [cifar100, alexnet, 34.8, 7.2, 27.6, 33.6, 6.8, 26.8, -0.8]
      - [cifar100, resnet18, 39.9, 12.4, 27.5, 39.9, 11.6, 28.3, 0.8]
      - [living17, alexnet, 33.0, 9.8, 22.5, 33.8, 9.4, 24.4, 1.9]
      - [living17, resnet18, 28.7, 8.0, 21.0, 29.7, 8.8, 20.3, -0.6]
      - [living17, resnet50, 32.4, 8.9, 23.1, 31.6, 9.0, 22.7, -0.4]
      - [living17, vit_b_16, 37.2, 9.2, 28.0, 34.9, 9.6, 25.2, -2.8]
      - [living17, convnext_tiny, 32.1, 7.3, 24.7, 32.9, 9.0, 23.9, -0.7]
      - [nonliving26, alexnet, 35.9, 15.8, 20.0, 38.6, 15.4, 23.0, 3.0]
      - [nonliving26, resnet18, 37.6, 15.4, 22.0, 38.3, 16.1, 22.0, 0.0]
      - [nonliving26, resnet50, 38.6, 16.2, 22.1, 38.2, 15.9, 22.0, -0.2]
      - [nonliving26, vit_b_16, 32.9, 8.5, 24.5, 30.2, 11.1, 19.1, -5.4]
      - [nonliving26, convnext_tiny, 38.0, 13.2, 24.8, 36.2, 14.7, 21.4, -3.3]
  - {where: Appendix B, benchmarks: cifar100 living17 nonliving26, models: all,
     says: {two_stage_change_size: ..6, both_protocols_gap: 20..30}}
  - {where: Table 7, benchmarks: imagenet25, models: resnet50,
     says: {confidence_gap: 11.2, calibration_gap: 19.2, mahalanobis_auroc: 0.45,
            pretrained_confidence_gap: 14.5, pretrained_calibration_gap: 12.8,
            pretrained_mahalanobis_auroc: 0.75}}
