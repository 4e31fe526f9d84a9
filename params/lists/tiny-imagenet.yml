# Tiny-ImageNet's classes under each IN-25 supertype that has two or more of them.
# Written by scripts/derive_imagenet_lists.py. Ids and names are from WordNet 3.0,
# Copyright 2006 by Princeton University (https://wordnet.princeton.edu).
amphibian:
  any: {n01629819: European fire salamander, n01641577: bullfrog, n01644900: tailed frog}
appliance:
  any: {n04070727: refrigerator, n04179913: sewing machine}
bird:
  any: {n01855672: goose, n02002724: black stork, n02056570: king penguin, n02058221: albatross}
cat:
  any: {n02123045: tabby, n02123394: Persian cat, n02124075: Egyptian cat, n02125311: cougar}
clothing:
  any: {n02669723: academic gown, n02730930: apron, n02837789: bikini, n02883205: bow tie, n02963159: cardigan,
    n03026506: Christmas stocking, n03404251: fur coat, n03617480: kimono, n03763968: military uniform,
    n03770439: miniskirt, n03980874: poncho, n04254777: sock, n04259630: sombrero, n04371430: swimming
      trunks, n04532106: vestment}
dog:
  any: {n02085620: Chihuahua, n02094433: Yorkshire terrier, n02099601: golden retriever, n02099712: Labrador
      retriever, n02106662: German shepherd, n02113799: standard poodle}
electronic equipment:
  any: {n02988304: CD player, n03085013: computer keyboard, n03584254: iPod, n03902125: pay-phone}
fruit:
  any: {n07747607: orange, n07749582: lemon, n07753592: banana, n07768694: pomegranate, n12267677: acorn}
geological formation:
  any: {n09193705: alp, n09246464: cliff, n09256479: coral reef, n09332890: lakeside, n09428293: seashore}
hoofed animal:
  any: {n02395406: hog, n02403003: ox, n02410509: bison, n02415577: bighorn, n02423022: gazelle, n02437312: Arabian
      camel}
insect:
  any: {n02165456: ladybug, n02190166: fly, n02206856: bee, n02226429: grasshopper, n02231487: walking
      stick, n02233338: cockroach, n02236044: mantis, n02268443: dragonfly, n02279972: monarch, n02281406: sulphur
      butterfly}
musical instrument:
  any: {n03838899: oboe, n03854065: organ}
primate:
  any: {n02480495: orangutan, n02481823: chimpanzee, n02486410: baboon}
reptile:
  any: {n01698640: American alligator, n01742172: boa constrictor}
utensil:
  any: {n03400231: frying pan, n04398044: teapot, n04596742: wok}
vegetable:
  any: {n07711569: mashed potato, n07715103: cauliflower, n07720875: bell pepper, n07734744: mushroom}
vehicle:
  any: {n02814533: beach wagon, n03100240: convertible, n03393912: freight car, n03444034: go-kart,
    n03599486: jinrikisha, n03670208: limousine, n03796401: moving van, n03977966: police van, n04285008: sports
      car, n04465501: tractor}
