# The `rand` split of Nonliving-26 in BREEDS (Santurkar, Tsipras and Madry 2021).
# Seen is its source, and unseen its target. Ids and names are WordNet 3.0's (Princeton University).
bag:
  seen: {n03958227: plastic bag, n04026417: purse}
  unseen: {n02769748: backpack, n03709823: mailbag}
ball:
  seen: {n04023962: punching bag, n04540053: volleyball}
  unseen: {n03942813: ping-pong ball, n04254680: soccer ball}
boat:
  seen: {n03447447: gondola, n04483307: trimaran}
  unseen: {n02951358: canoe, n02981792: catamaran}
body armor:
  seen: {n02895154: breastplate, n02916936: bulletproof vest}
  unseen: {n03000247: chain mail, n03146219: cuirass}
bottle:
  seen: {n02823428: beer bottle, n03983396: pop bottle}
  unseen: {n04557648: water bottle, n04591713: wine bottle}
bus:
  seen: {n03769881: minibus, n04487081: trolleybus}
  unseen: {n04065272: recreational vehicle, n04146614: school bus}
car:
  seen: {n03777568: Model T, n04037443: racer}
  unseen: {n02701002: ambulance, n03977966: police van}
chair:
  seen: {n03376595: folding chair, n04429376: throne}
  unseen: {n02791124: barber chair, n04099969: rocking chair}
coat:
  seen: {n03404251: fur coat, n03630383: lab coat}
  unseen: {n03617480: kimono, n04532106: vestment}
digital computer:
  seen: {n03180011: desktop computer, n03642806: laptop}
  unseen: {n03485407: hand-held computer, n03832673: notebook}
dwelling:
  seen: {n03781244: monastery, n03877845: palace}
  unseen: {n03776460: mobile home, n04613696: yurt}
fence:
  seen: {n03000134: chainlink fence, n04604644: worm fence}
  unseen: {n03930313: picket fence, n04326547: stone wall}
hat:
  seen: {n02817516: bearskin, n02869837: bonnet}
  unseen: {n03124170: cowboy hat, n04259630: sombrero}
keyboard instrument:
  seen: {n03452741: grand piano, n03854065: organ}
  unseen: {n02672831: accordion, n04515003: upright}
mercantile establishment:
  seen: {n02791270: barbershop, n02927161: butcher shop}
  unseen: {n03461385: grocery store, n04200800: shoe shop}
outbuilding:
  seen: {n02727426: apiary, n03457902: greenhouse}
  unseen: {n02793495: barn, n02859443: boathouse}
percussion instrument:
  seen: {n03721384: marimba, n04311174: steel drum}
  unseen: {n03249569: drum, n03447721: gong}
pot:
  seen: {n03259280: Dutch oven, n04398044: teapot}
  unseen: {n02939185: caldron, n03063689: coffeepot}
roof:
  seen: {n03220513: dome, n04523525: vault}
  unseen: {n04417672: thatch, n04435653: tile roof}
ship:
  seen: {n03947888: pirate, n04147183: schooner}
  unseen: {n02687172: aircraft carrier, n03673027: liner}
skirt:
  seen: {n03534580: hoopskirt, n03770439: miniskirt}
  unseen: {n03866082: overskirt, n04136333: sarong}
squash:
  seen: {n07716906: spaghetti squash, n07717410: acorn squash}
  unseen: {n07716358: zucchini, n07717556: butternut squash}
stringed instrument:
  seen: {n02787622: banjo, n03272010: electric guitar}
  unseen: {n02676566: acoustic guitar, n04536866: violin}
timepiece:
  seen: {n03197337: digital watch, n04328186: stopwatch}
  unseen: {n03196217: digital clock, n03891332: parking meter}
truck:
  seen: {n03345487: fire engine, n03930630: pickup}
  unseen: {n03384352: forklift, n04465501: tractor}
wind instrument:
  seen: {n03838899: oboe, n04141076: sax}
  unseen: {n02804610: bassoon, n03372029: flute}
