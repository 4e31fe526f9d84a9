# The `rand` split of Living-17 in BREEDS (Santurkar, Tsipras and Madry 2021).
# Seen is its source, and unseen its target. Ids and names are WordNet 3.0's (Princeton University).
ape:
  seen: {n02480495: orangutan, n02483362: gibbon}
  unseen: {n02480855: gorilla, n02481823: chimpanzee}
bear:
  seen: {n02133161: American black bear, n02134418: sloth bear}
  unseen: {n02132136: brown bear, n02134084: ice bear}
beetle:
  seen: {n02172182: dung beetle, n02174001: rhinoceros beetle}
  unseen: {n02167151: ground beetle, n02168699: long-horned beetle}
butterfly:
  seen: {n02276258: admiral, n02281406: sulphur butterfly}
  unseen: {n02277742: ringlet, n02280649: cabbage butterfly}
crab:
  seen: {n01978287: Dungeness crab, n01980166: fiddler crab}
  unseen: {n01978455: rock crab, n01981276: king crab}
dog:
  seen: {n02086079: Pekinese, n02088466: bloodhound}
  unseen: {n02086910: papillon, n02111500: Great Pyrenees}
domestic cat:
  seen: {n02123159: tiger cat, n02124075: Egyptian cat}
  unseen: {n02123394: Persian cat, n02123597: Siamese cat}
fox:
  seen: {n02120079: Arctic fox, n02120505: grey fox}
  unseen: {n02119022: red fox, n02119789: kit fox}
grouse:
  seen: {n01796340: ptarmigan, n01798484: prairie chicken}
  unseen: {n01795545: black grouse, n01797886: ruffed grouse}
lizard:
  seen: {n01685808: whiptail, n01689811: alligator lizard}
  unseen: {n01675722: banded gecko, n01694178: African chameleon}
monkey:
  seen: {n02490219: marmoset, n02493509: titi}
  unseen: {n02492660: howler monkey, n02493793: spider monkey}
parrot:
  seen: {n01818515: macaw, n01820546: lorikeet}
  unseen: {n01817953: African grey, n01819313: sulphur-crested cockatoo}
salamander:
  seen: {n01631663: eft, n01632777: axolotl}
  unseen: {n01630670: common newt, n01632458: spotted salamander}
snake:
  seen: {n01735189: garter snake, n01740131: night snake}
  unseen: {n01742172: boa constrictor, n01751748: sea snake}
spider:
  seen: {n01773157: black and gold garden spider, n01774750: tarantula}
  unseen: {n01773797: garden spider, n01775062: wolf spider}
turtle:
  seen: {n01665541: leatherback turtle, n01669191: box turtle}
  unseen: {n01664065: loggerhead, n01667114: mud turtle}
wolf:
  seen: {n02114712: red wolf, n02114855: coyote}
  unseen: {n02114367: timber wolf, n02114548: white wolf}
