# Synsets with no descendant in ImageNet-22K: seen if in ImageNet-1K, and unseen if not.
# Written by scripts/derive_imagenet_lists.py. Ids and names are from WordNet 3.0,
# Copyright 2006 by Princeton University (https://wordnet.princeton.edu).
amphibian:
  seen: {n01629819: European fire salamander, n01630670: common newt, n01631663: eft, n01632458: spotted
      salamander, n01632777: axolotl, n01641577: bullfrog, n01644373: tree frog, n01644900: tailed
      frog}
  unseen: {n01628331: Ichyostega, n01628770: urodele, n01629962: spotted salamander, n01630148: alpine
      salamander, n01630901: red eft, n01631354: rough-skinned newt, n01631512: California newt, n01632308: mole
      salamander, n01632601: tiger salamander, n01632952: waterdog, n01633406: hellbender, n01633781: giant
      salamander, n01634227: olm, n01634522: mud puppy, n01635027: dicamptodon, n01635176: Pacific
      giant salamander, n01635480: olympic salamander, n01636127: lungless salamander, n01636352: eastern
      red-backed salamander, n01636510: western red-backed salamander, n01636829: dusky salamander,
    n01637338: arboreal salamander, n01637615: slender salamander, n01638194: Shasta salamander, n01638329: limestone
      salamander, n01638722: amphiuma, n01639187: siren, n01641206: wood-frog, n01641391: leopard
      frog, n01641739: green frog, n01641930: cascades frog, n01642097: goliath frog, n01642257: pickerel
      frog, n01642391: tarahumara frog, n01642539: grass frog, n01642943: leptodactylid frog, n01643255: robber
      frog, n01643507: barking frog, n01643896: crapaud, n01645466: Liopelma hamiltoni, n01646292: bufo,
    n01646388: agua, n01646555: European toad, n01646648: natterjack, n01646802: American toad, n01646902: Eurasian
      green toad, n01647033: American green toad, n01647180: Yosemite toad, n01647303: Texas toad,
    n01647466: southwestern toad, n01647640: western toad, n01648139: obstetrical toad, n01648356: midwife
      toad, n01648620: fire-bellied toad, n01649412: western spadefoot, n01649556: southern spadefoot,
    n01649726: plains spadefoot, n01650690: spring peeper, n01650901: Pacific tree toad, n01651059: canyon
      treefrog, n01651285: chameleon tree frog, n01651641: northern cricket frog, n01651778: eastern
      cricket frog, n01652026: chorus frog, n01652297: lowland burrowing treefrog, n01653026: western
      narrow-mouthed toad, n01653223: eastern narrow-mouthed toad, n01653509: sheep frog, n01654083: Surinam
      toad, n01654637: African clawed frog, n01654863: South American poison toad, n01655344: caecilian}
appliance:
  seen: {n03207941: dishwasher, n03259280: Dutch oven, n03297495: espresso maker, n03483316: hand
      blower, n03761084: microwave, n04111531: rotisserie, n04442312: toaster, n04542943: waffle iron,
    n04554684: washer}
  unseen: {n02905036: broiler, n03102371: cookstove, n03102654: cooler, n03150511: curling iron, n03170635: deep-freeze,
    n03212114: disposal, n03273740: electric range, n03378174: food processor, n03425241: gas oven,
    n03425595: gas range, n03534776: Hoover, n03543254: hot plate, n03557590: ice machine, n03557692: ice
      maker, n03717285: mangle, n03991202: potbelly, n04003241: Primus stove, n04174101: serger, n04219185: Silex,
    n04277826: spin dryer, n04280487: spirit stove, n04309833: steam iron, n04388473: tandoor, n04442441: toaster
      oven, n04475631: travel iron, n04488857: trouser press, n04496726: tumble-dryer, n04607242: wringer}
aquatic mammal:
  seen: {n02066245: grey whale, n02071294: killer whale, n02074367: dugong}
  unseen: {n02063662: right whale, n02064000: bowhead, n02064816: blue whale, n02065026: finback,
    n02065263: sei whale, n02065407: lesser rorqual, n02065726: humpback, n02067240: sperm whale,
    n02067603: pygmy sperm whale, n02067768: dwarf sperm whale, n02068541: bottle-nosed whale, n02069412: common
      dolphin, n02069974: Atlantic bottlenose dolphin, n02070174: Pacific bottlenose dolphin, n02070624: harbor
      porpoise, n02070776: vaquita, n02071028: grampus, n02071636: pilot whale, n02072040: river dolphin,
    n02072493: narwhal, n02072798: white whale, n02073831: manatee, n02074726: Steller's sea cow,
    n02076402: crabeater seal, n02077384: guadalupe fur seal, n02077787: Alaska fur seal, n02078292: South
      American sea lion, n02078574: California sea lion, n02078738: Australian sea lion, n02079005: Steller
      sea lion, n02079851: harbor seal, n02080146: harp seal, n02080415: elephant seal, n02080713: bearded
      seal, n02081060: hooded seal, n02081798: Atlantic walrus, n02081927: Pacific walrus}
bear:
  seen: {n02134084: ice bear, n02134418: sloth bear}
  unseen: {n01322983: bear cub, n02132320: bruin, n02132466: Syrian bear, n02132580: grizzly, n02132788: Alaskan
      brown bear, n02133400: cinnamon bear, n02133704: Asiatic black bear}
beverage:
  seen: {n07932039: eggnog}
  unseen: {n07731284: chicory, n07731436: Postum, n07844786: sour milk, n07845166: pasteurized milk,
    n07845335: cows' milk, n07845421: yak's milk, n07845495: goats' milk, n07845571: acidophilus milk,
    n07845702: raw milk, n07845775: scalded milk, n07845863: homogenized milk, n07846014: certified
      milk, n07846274: nonfat dry milk, n07846359: evaporated milk, n07846471: condensed milk, n07846557: skim
      milk, n07846688: semi-skimmed milk, n07846802: whole milk, n07846938: low-fat milk, n07847047: buttermilk,
    n07882420: wish-wash, n07883510: elixir of life, n07883661: philter, n07885705: proof spirit,
    n07886057: home brew, n07886176: hooch, n07886317: kava, n07886463: aperitif, n07887099: draft
      beer, n07887192: suds, n07887304: Munich beer, n07887461: bock, n07887967: light beer, n07888058: Oktoberfest,
    n07888229: Pilsner, n07888816: Weizenbock, n07889274: malt, n07889814: bitter, n07889990: Burton,
    n07890068: pale ale, n07890226: porter, n07890540: Guinness, n07890617: kvass, n07890890: metheglin,
    n07890970: hydromel, n07891095: oenomel, n07891189: near beer, n07891309: ginger beer, n07891433: sake,
    n07892418: vintage, n07893253: blush wine, n07893425: altar wine, n07893642: champagne, n07893792: cold
      duck, n07894102: Beaujolais, n07894298: Medoc, n07894451: Canary wine, n07894551: Chablis, n07894703: Montrachet,
    n07894799: Chardonnay, n07894965: Pinot noir, n07895100: Pinot blanc, n07895595: Chianti, n07895710: Cabernet,
    n07895839: Merlot, n07895962: Sauvignon blanc, n07896060: California wine, n07896165: Cotes de
      Provence, n07896422: Dubonnet, n07896560: jug wine, n07896661: macon, n07896765: Moselle, n07896893: Muscadet,
    n07896994: plonk, n07897116: retsina, n07897438: Riesling, n07897600: liebfraumilch, n07897750: Rhone
      wine, n07897865: Rioja, n07897975: sack, n07898117: Saint Emilion, n07898247: Soave, n07898333: zinfandel,
    n07898443: Sauterne, n07898617: straw wine, n07898895: Tokay, n07899003: vin ordinaire, n07899292: sweet
      vermouth, n07899434: dry vermouth, n07899533: Chenin blanc, n07899660: Verdicchio, n07899769: Vouvray,
    n07899899: Yquem, n07899976: generic, n07900225: varietal, n07900734: malmsey, n07900825: port,
    n07900958: sherry, n07901355: Marsala, n07901457: muscat, n07902121: neutral spirits, n07902336: aqua
      vitae, n07902443: eau de vie, n07902520: moonshine, n07902698: bathtub gin, n07902799: aquavit,
    n07902937: arrack, n07903101: bitters, n07903543: applejack, n07903643: Calvados, n07903731: Armagnac,
    n07903841: Cognac, n07903962: grappa, n07904072: kirsch, n07904293: slivovitz, n07904637: sloe
      gin, n07904760: geneva, n07904865: grog, n07904934: ouzo, n07905296: demerara, n07905386: Jamaica
      rum, n07905474: schnapps, n07905618: pulque, n07905770: mescal, n07905979: tequila, n07906111: vodka,
    n07906572: blended whiskey, n07906718: bourbon, n07907037: firewater, n07907342: poteen, n07907429: rye,
    n07907831: sour mash, n07908411: absinth, n07908567: amaretto, n07908647: anisette, n07908812: benedictine,
    n07908923: Chartreuse, n07909231: creme de cacao, n07909362: creme de menthe, n07909504: creme
      de fraise, n07909593: Drambuie, n07909714: Galliano, n07909954: curacao, n07910048: triple sec,
    n07910152: Grand Marnier, n07910245: kummel, n07910379: maraschino, n07910538: pastis, n07910656: Pernod,
    n07910799: pousse-cafe, n07910970: Kahlua, n07911061: ratafia, n07911249: sambuca, n07912093: Dom
      Pedro, n07913180: mixer, n07913300: bishop, n07913537: Virgin Mary, n07913644: bullshot, n07913774: cobbler,
    n07913882: collins, n07914006: cooler, n07914128: refresher, n07914271: smoothie, n07914586: strawberry
      daiquiri, n07914686: NADA daiquiri, n07914777: spritzer, n07914887: flip, n07914995: gimlet,
    n07915094: gin and tonic, n07915213: grasshopper, n07915366: Harvey Wallbanger, n07915491: julep,
    n07915800: Rob Roy, n07915918: margarita, n07916183: gin and it, n07916319: vodka martini, n07916437: old
      fashioned, n07916582: pink lady, n07917133: Sazerac, n07917272: screwdriver, n07917392: sidecar,
    n07917507: Scotch and soda, n07917791: brandy sling, n07917874: gin sling, n07917951: rum sling,
    n07918193: whiskey sour, n07918309: stinger, n07918706: swizzle, n07918879: hot toddy, n07919165: zombie,
    n07919310: fizz, n07919441: Irish coffee, n07919572: cafe au lait, n07919665: cafe noir, n07919787: decaffeinated
      coffee, n07919894: drip coffee, n07920222: caffe latte, n07920349: cappuccino, n07920540: iced
      coffee, n07920663: instant coffee, n07920872: mocha, n07921239: Turkish coffee, n07921360: chocolate
      milk, n07921615: hard cider, n07921834: scrumpy, n07922041: mulled cider, n07922147: perry,
    n07922512: rotgut, n07922607: slug, n07922764: cocoa, n07924276: nectar, n07924366: apple juice,
    n07924443: cranberry juice, n07924655: must, n07924747: grapefruit juice, n07924955: frozen orange
      juice, n07925116: pineapple juice, n07925808: koumiss, n07926250: lemonade, n07926346: limeade,
    n07926442: orangeade, n07926785: mate, n07927070: negus, n07927512: pop, n07927716: birch beer,
    n07927836: bitter lemon, n07928163: cream soda, n07928264: egg cream, n07928367: ginger ale, n07928488: orange
      soda, n07928578: phosphate, n07928696: Coca Cola, n07928790: Pepsi, n07928887: root beer, n07928998: sarsaparilla,
    n07929172: tonic, n07929940: cafe royale, n07930062: fruit punch, n07930205: milk punch, n07930315: mimosa,
    n07930433: pina colada, n07931001: champagne cup, n07931096: claret cup, n07931280: wassail, n07931452: planter's
      punch, n07931612: White Russian, n07931733: fish house punch, n07931870: May wine, n07932323: cassiri,
    n07932454: spruce beer, n07932762: gin rickey, n07933530: tea-like drink, n07933652: cambric tea,
    n07933799: cuppa, n07934152: camomile tea, n07934282: ice tea, n07934373: sun tea, n07935737: bottled
      water, n07936093: sugar water, n07936459: ice water, n07936548: soda water, n07936979: seltzer,
    n07937069: Vichy water, n14941787: lithia water}
big cat:
  seen: {n02128757: snow leopard, n02128925: jaguar, n02130308: cheetah}
  unseen: {n01322898: lion cub, n01323068: tiger cub, n02128598: leopardess, n02128669: panther, n02129463: lioness,
    n02129530: lionet, n02129837: Bengal tiger, n02129923: tigress, n02129991: liger, n02130086: tiglon,
    n02130925: Smiledon californicus}
bird:
  seen: {n01514859: hen, n01518878: ostrich, n01530575: brambling, n01531178: goldfinch, n01532829: house
      finch, n01537544: indigo bunting, n01558993: robin, n01560419: bulbul, n01614925: bald eagle,
    n01622779: great grey owl, n01797886: ruffed grouse, n01806143: peacock, n01817953: African grey,
    n01818515: macaw, n01819313: sulphur-crested cockatoo, n01828970: bee eater, n01829413: hornbill,
    n01843065: jacamar, n01847000: drake, n01855032: red-breasted merganser, n01860187: black swan,
    n02002556: white stork, n02002724: black stork, n02007558: flamingo, n02009229: little blue heron,
    n02009912: American egret, n02013706: limpkin, n02017213: European gallinule, n02018207: American
      coot, n02025239: ruddy turnstone, n02027492: red-backed sandpiper, n02028035: redshank, n02037110: oystercatcher,
    n02056570: king penguin}
  unseen: {n01503976: dickeybird, n01514752: gamecock, n01514926: nester, n01515217: night raven,
    n01515303: bird of passage, n01516212: archaeopteryx, n01517389: archaeornis, n01517966: carinate,
    n01519563: cassowary, n01519873: emu, n01520576: kiwi, n01521399: rhea, n01521756: rhea, n01522450: elephant
      bird, n01523105: moa, n01524761: nonpasserine bird, n01526521: songbird, n01526766: honey eater,
    n01527347: hedge sparrow, n01527917: skylark, n01528396: wagtail, n01528845: meadow pipit, n01530439: chaffinch,
    n01531344: linnet, n01531512: siskin, n01531639: red siskin, n01531811: redpoll, n01531971: redpoll,
    n01532325: New World goldfinch, n01532511: pine siskin, n01533000: purple finch, n01533481: common
      canary, n01533651: serin, n01533893: crossbill, n01534155: bullfinch, n01534582: dark-eyed junco,
    n01535140: vesper sparrow, n01535469: white-throated sparrow, n01535690: white-crowned sparrow,
    n01536035: chipping sparrow, n01536186: field sparrow, n01536334: tree sparrow, n01536644: song
      sparrow, n01536780: swamp sparrow, n01537895: ortolan, n01538059: reed bunting, n01538200: yellowhammer,
    n01538362: yellow-breasted bunting, n01538630: snow bunting, n01539272: banana quit, n01539925: English
      sparrow, n01540090: tree sparrow, n01540566: evening grosbeak, n01540832: hawfinch, n01541102: pine
      grosbeak, n01541386: cardinal, n01541760: pyrrhuloxia, n01542168: chewink, n01542433: green-tailed
      towhee, n01543175: baya, n01543383: whydah, n01543632: Java sparrow, n01543936: avadavat, n01544389: zebra
      finch, n01544704: honeycreeper, n01545574: lyrebird, n01546039: scrubbird, n01546506: broadbill,
    n01548492: Arkansas kingbird, n01548694: Cassin's kingbird, n01548865: eastern kingbird, n01549053: grey
      kingbird, n01549641: western wood pewee, n01549886: phoebe, n01550172: vermillion flycatcher,
    n01551080: cock of the rock, n01551300: cock of the rock, n01551711: manakin, n01552034: bellbird,
    n01552333: umbrella bird, n01552813: ovenbird, n01553527: ant thrush, n01553762: ant shrike, n01554017: spotted
      antbird, n01554448: woodhewer, n01555004: pitta, n01555305: scissortail, n01556182: spotted
      flycatcher, n01556514: thickhead, n01557962: missel thrush, n01558149: song thrush, n01558307: fieldfare,
    n01558461: redwing, n01558594: blackbird, n01558765: ring ouzel, n01559160: clay-colored robin,
    n01559477: hermit thrush, n01559639: veery, n01559804: wood thrush, n01560280: thrush nightingale,
    n01560793: stonechat, n01560935: whinchat, n01561181: solitaire, n01561452: redstart, n01561732: wheatear,
    n01562014: bluebird, n01562265: robin, n01562451: bluethroat, n01563449: gnatcatcher, n01563945: goldcrest,
    n01564101: gold-crowned kinglet, n01564217: ruby-crowned kinglet, n01564773: blackcap, n01564914: greater
      whitethroat, n01565078: lesser whitethroat, n01565345: wood warbler, n01565599: sedge warbler,
    n01565930: wren warbler, n01566207: tailorbird, n01566645: babbler, n01567678: parula warbler,
    n01567879: Wilson's warbler, n01568294: American redstart, n01568720: Cape May warbler, n01568892: yellow
      warbler, n01569060: Blackburn, n01569262: Audubon's warbler, n01569423: myrtle warbler, n01569566: blackpoll,
    n01569971: yellow-breasted chat, n01570267: ovenbird, n01570421: water thrush, n01570839: common
      yellowthroat, n01571410: riflebird, n01572489: Baltimore oriole, n01572654: Bullock's oriole,
    n01572782: orchard oriole, n01573240: eastern meadowlark, n01573360: western meadowlark, n01573627: cacique,
    n01573898: bobolink, n01574560: purple grackle, n01574801: rusty blackbird, n01575117: cowbird,
    n01575401: red-winged blackbird, n01576076: golden oriole, n01576358: fig-bird, n01577035: common
      starling, n01577458: rose-colored starling, n01577941: crested myna, n01578180: hill myna, n01579149: American
      crow, n01579260: raven, n01579410: rook, n01579578: jackdaw, n01579729: chough, n01580490: common
      European jay, n01580870: blue jay, n01581434: Rocky Mountain jay, n01581874: common nutcracker,
    n01581984: Clark's nutcracker, n01582398: European magpie, n01582498: American magpie, n01583209: butcherbird,
    n01583495: currawong, n01583828: piping crow, n01584695: winter wren, n01584853: house wren, n01585287: long-billed
      marsh wren, n01585422: sedge wren, n01585715: rock wren, n01586020: Carolina wren, n01586374: cactus
      wren, n01586941: mockingbird, n01587278: blue mockingbird, n01587526: catbird, n01588002: brown
      thrasher, n01588725: rock wren, n01588996: rifleman bird, n01589718: brown creeper, n01589893: European
      creeper, n01590220: wall creeper, n01591005: European nuthatch, n01591123: red-breasted nuthatch,
    n01591301: white-breasted nuthatch, n01592257: black-capped chickadee, n01592387: tufted titmouse,
    n01592540: Carolina chickadee, n01592694: blue tit, n01593028: bushtit, n01593282: wren-tit, n01593553: verdin,
    n01594004: fairy bluebird, n01594787: barn swallow, n01594968: cliff swallow, n01595168: tree
      swallow, n01595450: white-bellied swallow, n01595974: house martin, n01596273: bank martin,
    n01596608: purple martin, n01597022: wood swallow, n01597737: scarlet tanager, n01597906: western
      tanager, n01598074: summer tanager, n01598271: hepatic tanager, n01599159: European shrike,
    n01599269: northern shrike, n01599388: white-rumped shrike, n01599556: loggerhead shrike, n01599741: migrant
      shrike, n01600341: black-fronted bush shrike, n01601068: satin bowerbird, n01601410: great bowerbird,
    n01602080: European water ouzel, n01602209: American water ouzel, n01602832: red-eyed vireo, n01603000: solitary
      vireo, n01603152: blue-headed vireo, n01603812: cedar waxwing, n01603953: Bohemian waxwing,
    n01604968: Accipitriformes, n01606097: eyas, n01606177: tiercel, n01606522: goshawk, n01606672: sparrow
      hawk, n01606809: Cooper's hawk, n01606978: chicken hawk, n01607309: buteonine, n01607429: redtail,
    n01607600: rough-legged hawk, n01607812: red-shouldered hawk, n01607962: buzzard, n01608265: honey
      buzzard, n01608814: black kite, n01609062: swallow-tailed kite, n01609391: white-tailed kite,
    n01609956: marsh harrier, n01610100: Montagu's harrier, n01610226: marsh hawk, n01610552: harrier
      eagle, n01611674: falcon-gentle, n01611800: gyrfalcon, n01611969: kestrel, n01612122: sparrow
      hawk, n01612275: pigeon hawk, n01612476: hobby, n01612955: Audubon's caracara, n01613177: carancha,
    n01613807: eaglet, n01614038: harpy, n01614343: golden eagle, n01614556: tawny eagle, n01615303: Kamchatkan
      sea eagle, n01615458: ern, n01615703: fishing eagle, n01616086: osprey, n01616551: Aegypiidae,
    n01617095: griffon vulture, n01617443: bearded vulture, n01617766: Egyptian vulture, n01618082: black
      vulture, n01618503: secretary bird, n01619310: buzzard, n01619835: Andean condor, n01620135: California
      condor, n01620414: black vulture, n01620735: king vulture, n01621635: owlet, n01622120: little
      owl, n01622483: great horned owl, n01622959: tawny owl, n01623110: barred owl, n01623425: screech
      owl, n01623615: screech owl, n01623880: spotted owl, n01624115: Old World scops owl, n01624212: Oriental
      scops owl, n01624305: hoot owl, n01624537: hawk owl, n01624833: long-eared owl, n01625121: laughing
      owl, n01625562: barn owl, n01790171: Dorking, n01790304: Plymouth Rock, n01790398: Cornish,
    n01790557: Rock Cornish, n01790711: game fowl, n01790812: cochin, n01791314: jungle cock, n01791388: jungle
      hen, n01791463: red jungle fowl, n01791954: bantam, n01792042: chick, n01792429: cockerel, n01792530: capon,
    n01792808: cackler, n01792955: brood hen, n01793085: mother hen, n01793159: layer, n01793249: pullet,
    n01793340: spring chicken, n01793435: Rhode Island red, n01793565: Dominique, n01793715: Orpington,
    n01794344: turkey cock, n01794651: ocellated turkey, n01795735: European black grouse, n01795900: Asian
      black grouse, n01796019: blackcock, n01796105: greyhen, n01796729: moorhen, n01797020: capercaillie,
    n01797307: spruce grouse, n01797601: sage grouse, n01798168: sharp-tailed grouse, n01798706: greater
      prairie chicken, n01798839: lesser prairie chicken, n01798979: heath hen, n01799679: curassow,
    n01800195: piping guan, n01800633: Texas chachalaca, n01801672: mallee hen, n01801876: brush turkey,
    n01802159: maleo, n01803362: ring-necked pheasant, n01803641: afropavo, n01803893: argus, n01804163: golden
      pheasant, n01804653: northern bobwhite, n01805070: migratory quail, n01805321: monal, n01806061: peachick,
    n01806297: peahen, n01806364: blue peafowl, n01806467: green peafowl, n01806847: California quail,
    n01807105: tragopan, n01807828: Hungarian partridge, n01808140: red-legged partridge, n01808291: Greek
      partridge, n01808596: mountain quail, n01809371: guinea hen, n01809752: hoatzin, n01810268: tinamou,
    n01811243: dodo, n01812187: pouter pigeon, n01812662: rock dove, n01812866: band-tailed pigeon,
    n01813088: wood pigeon, n01813532: Streptopelia turtur, n01813658: ringdove, n01813948: Australian
      turtledove, n01814217: mourning dove, n01814549: squab, n01814620: fairy swallow, n01814755: roller,
    n01815036: carrier pigeon, n01815270: passenger pigeon, n01816017: painted sandgrouse, n01816140: pin-tailed
      sandgrouse, n01816474: pallas's sandgrouse, n01817263: popinjay, n01817346: poll, n01818299: amazon,
    n01818832: kea, n01819465: pink cockatoo, n01819734: cockateel, n01820052: lovebird, n01820801: varied
      Lorikeet, n01821076: rainbow lorikeet, n01821554: Carolina parakeet, n01821869: budgerigar,
    n01822300: ring-necked parakeet, n01823414: European cuckoo, n01823740: black-billed cuckoo, n01824035: roadrunner,
    n01824344: ani, n01824749: crow pheasant, n01825278: touraco, n01826680: European roller, n01826844: ground
      roller, n01827793: Eurasian kingfisher, n01828096: belted kingfisher, n01828556: kookaburra,
    n01830042: Euopean hoopoe, n01830479: wood hoopoe, n01830915: motmot, n01831360: tody, n01832493: European
      swift, n01832813: chimney swift, n01833112: swiftlet, n01833415: tree swift, n01834177: Archilochus
      colubris, n01834540: thornbill, n01835769: European goatsucker, n01835918: chuck-will's-widow,
    n01836087: whippoorwill, n01836673: poorwill, n01837072: frogmouth, n01837526: oilbird, n01839086: green
      woodpecker, n01839330: downy woodpecker, n01839750: yellow-shafted flicker, n01839949: gilded
      flicker, n01840120: red-shafted flicker, n01840412: ivorybill, n01840775: redheaded woodpecker,
    n01841288: yellow-bellied sapsucker, n01841441: red-breasted sapsucker, n01841679: wryneck, n01841943: piculet,
    n01842235: barbet, n01842504: puffbird, n01842788: honey guide, n01843719: toucanet, n01844746: resplendent
      quetzel, n01847089: quack-quack, n01847170: duckling, n01847253: diving duck, n01847407: dabbling
      duck, n01847806: mallard, n01847978: black duck, n01848323: greenwing, n01848453: bluewing,
    n01848555: garganey, n01848840: American widgeon, n01848976: shoveler, n01849157: pintail, n01849676: shelduck,
    n01849863: ruddy duck, n01850192: bufflehead, n01850553: Barrow's goldeneye, n01850873: canvasback,
    n01851038: pochard, n01851207: redhead, n01851573: greater scaup, n01851731: lesser scaup, n01851895: wild
      duck, n01852329: wood drake, n01852400: mandarin duck, n01852671: muscovy duck, n01853195: eider,
    n01853666: common scoter, n01853870: old squaw, n01854700: goosander, n01854838: American merganser,
    n01855188: smew, n01855476: hooded merganser, n01856072: gosling, n01856155: gander, n01856380: Chinese
      goose, n01856553: greylag, n01857079: snow goose, n01857512: common brant goose, n01857632: honker,
    n01857851: barnacle goose, n01858281: coscoroba, n01858780: cob, n01858845: pen, n01858906: cygnet,
    n01859190: mute swan, n01859325: whooper, n01859689: whistling swan, n01859852: Bewick's swan,
    n01860002: trumpeter, n01860864: horned screamer, n01861330: chaja, n02003037: adjutant bird,
    n02003204: marabou, n02003577: openbill, n02003839: jabiru, n02004131: saddlebill, n02004492: policeman
      bird, n02004855: wood ibis, n02005399: shoebill, n02006063: wood ibis, n02006364: sacred ibis,
    n02006985: common spoonbill, n02007284: roseate spoonbill, n02008497: great blue heron, n02008643: great
      white heron, n02009380: snowy egret, n02009508: little egret, n02009750: great white heron,
    n02010272: cattle egret, n02010728: black-crowned night heron, n02011016: yellow-crowned night
      heron, n02011281: boatbill, n02011805: American bittern, n02011943: European bittern, n02012185: least
      bittern, n02013177: whooping crane, n02013567: courlan, n02014237: crested cariama, n02014524: chunga,
    n02015357: weka, n02015797: corncrake, n02016066: spotted crake, n02016659: Florida gallinule,
    n02016816: moorhen, n02017475: American gallinule, n02017725: notornis, n02018368: Old World coot,
    n02019190: great bustard, n02019438: plain turkey, n02020219: striped button quail, n02020578: plain
      wanderer, n02021281: Brazilian trumpeter, n02023855: piping plover, n02023992: killdeer, n02024185: dotterel,
    n02024479: golden plover, n02024763: lapwing, n02025389: black turnstone, n02026629: surfbird,
    n02026948: European sandpiper, n02027075: spotted sandpiper, n02027357: least sandpiper, n02027897: greenshank,
    n02028342: greater yellowlegs, n02028451: lesser yellowlegs, n02028727: pectoral sandpiper, n02028900: knot,
    n02029087: curlew sandpiper, n02029378: sanderling, n02029706: upland sandpiper, n02030224: reeve,
    n02030568: Polynesian tattler, n02030837: willet, n02031298: Eurasian woodcock, n02031585: American
      woodcock, n02032222: whole snipe, n02032355: Wilson's snipe, n02032480: great snipe, n02032769: jacksnipe,
    n02033208: greyback, n02033324: red-breasted snipe, n02033779: European curlew, n02033882: Eskimo
      curlew, n02034295: Hudsonian godwit, n02034971: black-necked stilt, n02035210: black-winged
      stilt, n02035402: white-headed stilt, n02035656: kaki, n02036228: banded stilt, n02036711: avocet,
    n02037869: red phalarope, n02038141: northern phalarope, n02038466: Wilson's phalarope, n02038993: pratincole,
    n02039497: cream-colored courser, n02039780: crocodile bird, n02040266: stone curlew, n02041678: mew,
    n02041875: black-backed gull, n02042046: herring gull, n02042180: laughing gull, n02042472: ivory
      gull, n02042759: kittiwake, n02043333: sea swallow, n02043808: skimmer, n02044517: parasitic
      jaeger, n02044908: great skua, n02045596: auklet, n02045864: razorbill, n02046171: little auk,
    n02046939: black guillemot, n02047045: pigeon guillemot, n02047411: common murre, n02047517: thick-billed
      murre, n02047975: Atlantic puffin, n02048115: horned puffin, n02048353: tufted puffin, n02049088: loon,
    n02050313: great crested grebe, n02050442: red-necked grebe, n02050586: black-necked grebe, n02050809: dabchick,
    n02051059: pied-billed grebe, n02052204: white pelican, n02052365: Old world white pelican, n02052775: frigate
      bird, n02053425: solan, n02053584: booby, n02054036: cormorant, n02054711: water turkey, n02055107: tropic
      bird, n02056228: Adelie, n02056728: emperor penguin, n02057035: jackass penguin, n02057330: rock
      hopper, n02057898: procellariiform seabird, n02058594: wandering albatross, n02058747: black-footed
      albatross, n02059541: white-chinned petrel, n02059852: giant petrel, n02060133: fulmar, n02060569: Manx
      shearwater, n02061217: stormy petrel, n02061560: Mother Carey's chicken, n02061853: diving petrel,
    n02511730: twitterer}
building:
  seen: {n02727426: apiary, n02859443: boathouse, n03529860: home theater, n03661043: library, n03788195: mosque,
    n03956157: planetarium, n04346328: stupa}
  unseen: {n02666943: abattoir, n02667379: abbey, n02667478: abbey, n02667576: abbey, n02695627: alcazar,
    n02696165: alehouse, n02734725: architecture, n02746978: art school, n02760099: automat, n02763604: aviary,
    n02801047: basilica, n02801184: basilica, n02806992: bathhouse, n02814338: beach house, n02820085: bed
      and breakfast, n02823586: beer garden, n02833040: bethel, n02844214: bistro, n02882190: bowling
      alley, n02892499: brasserie, n02897389: brewpub, n02907873: brownstone, n02910241: bucket shop,
    n02919792: bungalow, n02936281: caff, n02940385: call center, n02952485: canteen, n02952674: canteen,
    n02956699: capitol, n02961035: caravansary, n02968074: carport, n02977936: casino, n02984203: cathedral,
    n03002816: chalet, n03005033: chancellery, n03006788: chantry, n03007297: chapterhouse, n03007444: chapterhouse,
    n03010915: chateau, n03016389: chicken coop, n03036022: city hall, n03055857: coach house, n03056288: coal
      house, n03078506: community center, n03089753: conference center, n03092166: conservatory, n03093427: consulate,
    n03097362: control center, n03099622: conventicle, n03121040: court, n03121298: courthouse, n03121431: courthouse,
    n03123809: cowbarn, n03129471: creche, n03130233: crematory, n03152303: customhouse, n03155178: cybercafe,
    n03158186: dacha, n03165616: day school, n03166514: deanery, n03180865: detached house, n03199647: diner,
    n03202481: dinner theater, n03210552: dispensary, n03219483: dollhouse, n03257210: duplex house,
    n03282295: embassy, n03297644: espresso shop, n03298089: estaminet, n03322836: farmhouse, n03326371: feedlot,
    n03333349: field hospital, n03333610: field house, n03367321: flophouse, n03393017: free house,
    n03396580: friary, n03402941: funeral home, n03430418: gazebo, n03437184: gildhall, n03439348: glebe
      house, n03456548: greasy spoon, n03459914: grillroom, n03465605: guesthouse, n03474352: hacienda,
    n03479121: hall, n03479266: Hall of Fame, n03479397: hall of residence, n03497100: hash house,
    n03542605: hotel-casino, n03557360: ice hockey rink, n03561573: imaret, n03602365: joss house,
    n03610524: kennel, n03618982: kirk, n03633341: lady chapel, n03635032: lamasery, n03678729: little
      theater, n03685486: lodge, n03685640: lodge, n03686924: log cabin, n03697552: lunchroom, n03698723: lyceum,
    n03713151: maisonette, n03718458: manor, n03718935: manse, n03724756: masjid, n03726233: massage
      parlor, n03730334: maternity hospital, n03736269: meat house, n03770316: ministry, n03772077: minster,
    n03788498: motel, n03798982: multiplex, n03801533: music hall, n03801671: music school, n03837698: oast
      house, n03839671: observatory, n03842012: office building, n03849814: opera, n03860404: outhouse,
    n03872016: packinghouse, n03878066: palace, n03884778: pantheon, n03989898: posthouse, n03999160: presbytery,
    n04005197: priory, n04022866: pump room, n04052658: ranch house, n04055700: rathskeller, n04077889: research
      center, n04080705: resort hotel, n04081699: rest house, n04095109: Ritz, n04097085: roadhouse,
    n04111414: rotisserie, n04112654: rotunda, n04118635: ruin, n04125541: safe house, n04131368: saltbox,
    n04175574: service club, n04177931: settlement house, n04202142: shooting lodge, n04214413: side
      chapel, n04217546: signal box, n04229737: ski lodge, n04233124: skyscraper, n04246731: smokehouse,
    n04255899: sod house, n04258438: solar house, n04294879: stable, n04305210: Statehouse, n04305323: stately
      home, n04307878: steakhouse, n04343511: student center, n04343740: student union, n04350235: sudatorium,
    n04354026: summer house, n04374735: synagogue, n04398497: teashop, n04400109: telecom hotel, n04409384: tenement,
    n04413969: terraced house, n04441662: tithe barn, n04452757: toolshed, n04461437: town hall, n04465050: tract
      house, n04535252: villa, n04535370: villa, n04535524: villa, n04598318: woodshed, n04614655: ziggurat,
    n07888378: shebeen, n08560295: dude ranch, n08652376: ski resort, n13252672: orangery}
cat:
  seen: {n02123045: tabby, n02123159: tiger cat, n02123394: Persian cat, n02124075: Egyptian cat,
    n02125311: cougar}
  unseen: {n02122298: kitty, n02122430: mouser, n02122510: alley cat, n02122810: gib, n02122878: tabby,
    n02123242: tortoiseshell, n02123478: Angora, n02123785: blue point Siamese, n02123917: Burmese
      cat, n02124157: Maltese, n02124313: Abyssinian, n02124484: Manx, n02125010: sand cat, n02125081: European
      wildcat, n02125494: ocelot, n02125689: jaguarundi, n02125872: kaffir cat, n02126028: jungle
      cat, n02126139: serval, n02126317: leopard cat, n02126640: margay, n02126787: manul, n02127292: common
      lynx, n02127381: Canada lynx, n02127482: bobcat, n02127586: spotted lynx, n02127678: caracal}
clothing:
  seen: {n02667093: abaya, n02730930: apron, n02807133: bathing cap, n02817516: bearskin, n02837789: bikini,
    n02865351: bolo tie, n02916936: bulletproof vest, n02963159: cardigan, n03026506: Christmas stocking,
    n03124170: cowboy hat, n03188531: diaper, n03325584: feather boa, n03379051: football helmet,
    n03534580: hoopskirt, n03617480: kimono, n03623198: knee pad, n03630383: lab coat, n03710637: maillot,
    n03710721: maillot, n03770439: miniskirt, n03775071: mitten, n03787032: mortarboard, n03866082: overskirt,
    n03980874: poncho, n04136333: sarong, n04162706: seat belt, n04209133: shower cap, n04259630: sombrero,
    n04325704: stole, n04370456: sweatshirt, n04371430: swimming trunks, n04479046: trench coat, n04591157: Windsor
      tie}
  unseen: {n02669534: academic costume, n02683454: Afro-wig, n02694966: alb, n02697221: A-line, n02713218: anklet,
    n02720576: anti-G suit, n02726017: ao dai, n02736798: argyle, n02738859: arm guard, n02747063: ascot,
    n02752496: athletic sock, n02752615: athletic supporter, n02766168: babushka, n02776825: balaclava,
    n02778294: baldric, n02780704: balldress, n02780815: ballet skirt, n02781121: ball gown, n02786611: bandoleer,
    n02788462: banyan, n02799323: baseball cap, n02807616: bathrobe, n02811204: batting glove, n02811350: batting
      helmet, n02811719: battle dress, n02814774: beachwear, n02816768: beanie, n02818135: beaver,
    n02820675: bed jacket, n02825442: bellbottom trousers, n02831237: beret, n02831595: Bermuda shorts,
    n02834506: bib-and-tucker, n02834642: bicorn, n02837887: bikini pants, n02841847: biohazard suit,
    n02843909: biretta, n02846141: black, n02847631: black tie, n02850358: blazer, n02854739: bloomers,
    n02855925: blue, n02859184: boater, n02861387: bodice, n02863014: body stocking, n02863340: body
      pad, n02864504: bolero, n02867966: bomber jacket, n02874336: boothose, n02881757: bowler hat,
    n02885233: box coat, n02887489: brace, n02898585: bridal gown, n02901114: briefs, n02902816: britches,
    n02908123: brunch coat, n02910864: buckskins, n02921406: Burberry, n02922578: burqa, n02923535: burnous,
    n02925385: bush jacket, n02926426: bustier, n02930214: BVD, n02936402: caftan, n02936570: caftan,
    n02937010: cagoule, n02941228: calpac, n02941845: camail, n02943964: camise, n02944075: camisole,
    n02944146: camisole, n02945964: campaign hat, n02956883: capote, n02957008: capote, n02987379: cavalier
      hat, n02998841: chador, n03006903: chap, n03010795: chasuble, n03013438: chemise, n03013580: chemise,
    n03015478: chest protector, n03019434: chino, n03021228: chlamys, n03028785: church hat, n03029296: churidars,
    n03036341: civies, n03046029: cloche, n03049924: cloth cap, n03057724: coatdress, n03057841: coatee,
    n03061893: cockscomb, n03062015: cocktail dress, n03065243: coif, n03068998: collar, n03103563: coonskin
      cap, n03103904: cope, n03107488: cords, n03114041: costume, n03114236: costume, n03124474: cowl,
    n03132776: crinoline, n03138669: crown, n03146777: culotte, n03163381: dashiki, n03170872: deerstalker,
    n03186199: dhoti, n03201638: dinner dress, n03201776: dinner jacket, n03205574: dirndl, n03205669: dirndl,
    n03216402: diving suit, n03219859: dolman, n03219966: dolman, n03221059: domino, n03221540: donkey
      jacket, n03226375: double-breasted jacket, n03226538: double-breasted suit, n03228254: doublet,
    n03234164: drawers, n03237212: dress blues, n03237416: dress hat, n03237992: dressing gown, n03238286: dressing
      sack, n03238879: dress shirt, n03239054: dress suit, n03254046: duffel coat, n03256631: dunce
      cap, n03263338: ecclesiastical attire, n03268645: elbow pad, n03301175: Eton jacket, n03319457: false
      face, n03320519: fancy dress, n03324928: fatigues, n03325941: fedora, n03331077: fez, n03332173: fichu,
    n03357081: flannel, n03386870: foul-weather gear, n03388323: four-in-hand, n03398153: frock, n03402188: full-dress
      uniform, n03402511: full skirt, n03404149: fur, n03405595: furnishing, n03406759: fur-piece,
    n03410938: gaiter, n03418749: garibaldi, n03420801: garrison cap, n03421324: garter belt, n03429682: gauntlet,
    n03429771: gauntlet, n03434830: Geneva gown, n03439631: Glengarry, n03447075: golf glove, n03450734: gown,
    n03454442: grass skirt, n03456186: grey, n03464053: G-string, n03467254: guimpe, n03472672: gym
      suit, n03472796: gymslip, n03474167: habit, n03476542: hair shirt, n03480579: halter, n03487642: hand-me-down,
    n03492922: hard hat, n03504205: headpiece, n03520493: hijab, n03521771: hip pad, n03523506: hobble
      skirt, n03527565: holster, n03538957: horsehair wig, n03540090: hose, n03543112: hot pants,
    n03548320: hug-me-tight, n03548930: humeral veil, n03585875: ironing, n03588216: izar, n03595055: jellaba,
    n03595264: jerkin, n03600285: jodhpurs, n03604400: jumper, n03604536: jumper, n03604763: jumper,
    n03605504: jump suit, n03605598: jump suit, n03607186: kaffiyeh, n03607527: kalansuwa, n03607923: kameez,
    n03608504: kanzu, n03610682: kepi, n03615563: khakis, n03615655: khimar, n03616979: kid glove,
    n03617312: kilt, n03619196: kirtle, n03619275: kirtle, n03622931: knee-high, n03625943: knitwear,
    n03629231: kurta, n03648219: laundry, n03649003: lavalava, n03653833: lederhosen, n03655720: leisure
      wear, n03657511: leotard, n03660124: Levi's, n03688192: long johns, n03688605: long trousers,
    n03688707: long underwear, n03692004: lounger, n03692136: lounging jacket, n03692272: lounging
      pajama, n03696909: lumberjack, n03703463: mackinaw, n03719560: mantelet, n03719743: mantilla,
    n03720005: Mao jacket, n03732458: maxi, n03745487: mending, n03751269: mess jacket, n03762238: middy,
    n03770954: mink, n03776167: mobcap, n03781467: monastic habit, n03781683: money belt, n03786096: morning
      dress, n03786194: morning dress, n03788914: Mother Hubbard, n03789794: motley, n03796974: muff,
    n03797182: muffler, n03797264: mufti, n03814727: neckcloth, n03814817: neckerchief, n03824284: nightcap,
    n03824381: nightgown, n03824999: nightshirt, n03826039: niqab, n03829857: Norfolk jacket, n03835941: nun's
      habit, n03836976: nylons, n03844815: oilskin, n03845990: old school tie, n03846234: olive drab,
    n03849943: opera cloak, n03863108: overall, n03863262: overall, n03877674: pajama, n03880032: pallium,
    n03880129: pallium, n03884554: pantaloon, n03885028: pantie, n03885669: pants suit, n03885788: panty
      girdle, n03885904: pantyhose, n03900028: patka, n03902756: pea jacket, n03903733: pedal pusher,
    n03906789: pelisse, n03913930: peplos, n03917327: periwig, n03931885: picture hat, n03937835: pillbox,
    n03943920: pinstripe, n03950899: pith hat, n03964611: playsuit, n03970363: plus fours, n03978815: polonaise,
    n03978966: polo shirt, n03981340: pontifical, n03984643: porkpie, n03998333: prayer shawl, n04003359: Prince
      Albert, n04027935: puttee, n04046277: raglan, n04059157: ready-to-wear, n04060448: rebozo, n04071393: regimentals,
    n04085574: reversible, n04092168: rigout, n04103665: roll-on, n04104770: romper, n04120695: running
      suit, n04122262: sable, n04122492: sable coat, n04123026: sack, n04123317: sackcloth, n04123448: sack
      coat, n04129688: sailor cap, n04129766: sailor suit, n04132158: salwar, n04132465: Sam Browne
      belt, n04136161: sari, n04160261: sealskin, n04172904: separate, n04173907: serape, n04187970: sheepskin
      coat, n04194127: shin guard, n04197878: shirtdress, n04198562: shirtwaist, n04207903: shoulder
      pad, n04208582: shovel hat, n04219580: silks, n04222307: single-breasted jacket, n04222470: single-breasted
      suit, n04223299: singlet, n04228693: ski cap, n04229107: skid lid, n04230387: ski parka, n04231905: Skivvies,
    n04233715: slacks, n04235771: sleeper, n04241249: slip-on, n04243142: slops, n04252560: snowsuit,
    n04264233: soutane, n04264361: sou'wester, n04265428: space helmet, n04266375: spacesuit, n04269822: spat,
    n04325804: stomacher, n04332580: straitjacket, n04334105: strapless, n04335693: street clothes,
    n04337287: stretch pants, n04339191: string tie, n04354589: sunbonnet, n04355115: Sunday best,
    n04355511: sundress, n04357531: sunsuit, n04360914: support hose, n04361937: surcoat, n04363777: surcoat,
    n04364994: surplice, n04365229: surtout, n04367950: swaddling clothes, n04368496: swallow-tailed
      coat, n04370288: sweat pants, n04370774: sweat suit, n04378489: tabard, n04378956: tabi, n04385079: tailor-made,
    n04387095: tam, n04390577: tank top, n04397645: tea gown, n04423552: thigh pad, n04426427: thong,
    n04427715: three-piece suit, n04429038: throat protector, n04432203: tiara, n04440597: tippet,
    n04441528: titfer, n04445154: toga virilis, n04446162: togs, n04455048: topknot, n04455579: topper,
    n04456011: toque, n04459018: toupee, n04480303: trews, n04482177: tricorn, n04488530: trouser,
    n04489695: trousseau, n04491934: trunk hose, n04495698: tudung, n04498389: turban, n04502197: turtleneck,
    n04504141: two-piece, n04505888: tyrolean, n04506402: ulster, n04509171: undies, n04514241: uplift,
    n04532022: vestiture, n04552097: war paint, n04556408: watch cap, n04570532: weeds, n04574067: wet
      suit, n04585318: wimple, n04596116: wishing cap, n04602956: work-shirt, n04605446: wrap, n04605572: wraparound,
    n04607640: wrist pad, n04612026: yarmulke, n04612159: yashmak, n04615644: zoot suit}
dog:
  seen: {n02085620: Chihuahua, n02085782: Japanese spaniel, n02085936: Maltese dog, n02086079: Pekinese,
    n02086240: Shih-Tzu, n02086646: Blenheim spaniel, n02086910: papillon, n02087046: toy terrier,
    n02087394: Rhodesian ridgeback, n02088094: Afghan hound, n02088238: basset, n02088364: beagle,
    n02088466: bloodhound, n02088632: bluetick, n02089078: black-and-tan coonhound, n02089867: Walker
      hound, n02089973: English foxhound, n02090379: redbone, n02090622: borzoi, n02090721: Irish
      wolfhound, n02091032: Italian greyhound, n02091134: whippet, n02091244: Ibizan hound, n02091467: Norwegian
      elkhound, n02091635: otterhound, n02091831: Saluki, n02092002: Scottish deerhound, n02092339: Weimaraner,
    n02093256: Staffordshire bullterrier, n02093428: American Staffordshire terrier, n02093647: Bedlington
      terrier, n02093754: Border terrier, n02093859: Kerry blue terrier, n02093991: Irish terrier,
    n02094114: Norfolk terrier, n02094258: Norwich terrier, n02094433: Yorkshire terrier, n02095314: wire-haired
      fox terrier, n02095570: Lakeland terrier, n02095889: Sealyham terrier, n02096051: Airedale,
    n02096177: cairn, n02096294: Australian terrier, n02096437: Dandie Dinmont, n02096585: Boston
      bull, n02097047: miniature schnauzer, n02097130: giant schnauzer, n02097209: standard schnauzer,
    n02097298: Scotch terrier, n02097474: Tibetan terrier, n02097658: silky terrier, n02098105: soft-coated
      wheaten terrier, n02098286: West Highland white terrier, n02098413: Lhasa, n02099267: flat-coated
      retriever, n02099429: curly-coated retriever, n02099601: golden retriever, n02099712: Labrador
      retriever, n02099849: Chesapeake Bay retriever, n02100236: German short-haired pointer, n02100583: vizsla,
    n02100735: English setter, n02100877: Irish setter, n02101006: Gordon setter, n02101388: Brittany
      spaniel, n02101556: clumber, n02102040: English springer, n02102177: Welsh springer spaniel,
    n02102318: cocker spaniel, n02102480: Sussex spaniel, n02102973: Irish water spaniel, n02104029: kuvasz,
    n02104365: schipperke, n02105056: groenendael, n02105162: malinois, n02105251: briard, n02105412: kelpie,
    n02105505: komondor, n02105641: Old English sheepdog, n02105855: Shetland sheepdog, n02106030: collie,
    n02106166: Border collie, n02106382: Bouvier des Flandres, n02106550: Rottweiler, n02106662: German
      shepherd, n02107142: Doberman, n02107312: miniature pinscher, n02107574: Greater Swiss Mountain
      dog, n02107683: Bernese mountain dog, n02107908: Appenzeller, n02108000: EntleBucher, n02108089: boxer,
    n02108422: bull mastiff, n02108551: Tibetan mastiff, n02108915: French bulldog, n02109047: Great
      Dane, n02109525: Saint Bernard, n02109961: Eskimo dog, n02110063: malamute, n02110185: Siberian
      husky, n02110627: affenpinscher, n02110806: basenji, n02110958: pug, n02111129: Leonberg, n02111277: Newfoundland,
    n02111500: Great Pyrenees, n02111889: Samoyed, n02112018: Pomeranian, n02112137: chow, n02112350: keeshond,
    n02112706: Brabancon griffon, n02113023: Pembroke, n02113186: Cardigan, n02113624: toy poodle,
    n02113712: miniature poodle, n02113799: standard poodle, n02113978: Mexican hairless}
  unseen: {n01322604: puppy, n02084732: pooch, n02085019: feist, n02085118: pariah dog, n02085272: lapdog,
    n02086753: King Charles spaniel, n02087314: courser, n02088745: boarhound, n02088992: coondog,
    n02089468: sausage dog, n02089725: American foxhound, n02090129: harrier, n02090253: Plott hound,
    n02092173: staghound, n02094931: toy Manchester, n02095212: smooth-haired fox terrier, n02097967: Clydesdale
      terrier, n02098806: bird dog, n02098906: water dog, n02101670: field spaniel, n02102806: American
      water spaniel, n02103181: griffon, n02104184: attack dog, n02104280: housedog, n02106854: police
      dog, n02109256: Seeing Eye dog, n02109391: hearing dog, n02109687: seizure-alert dog, n02110532: liver-spotted
      dalmatian, n02113892: large poodle}
electronic equipment:
  seen: {n02979186: cassette player, n02988304: CD player, n02992529: cellular telephone, n03085013: computer
      keyboard, n03187595: dial telephone, n03602883: joystick, n03857828: oscilloscope, n03902125: pay-phone,
    n04392985: tape player}
  unseen: {n02676670: acoustic modem, n02756854: audio amplifier, n02872529: booster, n02909285: bubble
      jet printer, n02942349: camcorder, n02962938: cardiac monitor, n02979074: cassette deck, n02995345: central
      processing unit, n03034405: circuitry, n03046921: clock radio, n03143400: crystal detector,
    n03144156: crystal set, n03179910: desk phone, n03278914: electronic fetal monitor, n03293741: equalizer,
    n03306869: extension, n03424204: gas maser, n03436182: ghetto blaster, n03447894: goniometer,
    n03488438: handset, n03516996: heterodyne receiver, n03517760: hi-fi, n03584400: video iPod, n03592931: jammer,
    n03656957: lens, n03775388: mixer, n03842377: off-line equipment, n03861048: output device, n03963294: playback,
    n04027367: push-button radio, n04030965: quadraphony, n04042204: radio compass, n04043411: radio-phonograph,
    n04064213: recording system, n04075291: remote terminal, n04137773: satellite receiver, n04138131: satellite
      transmitter, n04142731: scanner, n04143140: scanner, n04269668: spark transmitter, n04270371: speakerphone,
    n04405762: television monitor, n04405907: television receiver, n04406552: television transmitter,
    n04546340: Walkman, n04595285: wire matrix printer}
fish:
  seen: {n01440764: tench, n01443537: goldfish, n01484850: great white shark, n01491361: tiger shark,
    n01496331: electric ray, n02514041: barracouta, n02536864: coho, n02606052: rock beauty, n02641379: gar,
    n02643566: lionfish, n02655020: puffer}
  unseen: {n01429172: Ostariophysi, n01438581: loach, n01440160: leather carp, n01440242: mirror carp,
    n01440467: European bream, n01441117: dace, n01441272: chub, n01441910: common shiner, n01442450: roach,
    n01442710: rudd, n01442972: minnow, n01443243: gudgeon, n01443831: crucian carp, n01444339: electric
      eel, n01445593: black buffalo, n01445857: hog sucker, n01446152: redhorse, n01447139: mummichog,
    n01447331: striped killifish, n01447658: rivulus, n01447946: flagfish, n01448291: swordtail, n01448594: guppy,
    n01449374: mosquitofish, n01449712: platy, n01449980: mollie, n01450950: reef squirrelfish, n01451115: deepwater
      squirrelfish, n01451295: Holocentrus ascensionis, n01451426: soldierfish, n01451863: anomalops,
    n01452345: flashlight fish, n01453087: John Dory, n01453475: boarfish, n01453742: boarfish, n01454545: cornetfish,
    n01455317: three-spined stickleback, n01455461: ten-spined stickleback, n01456137: dwarf pipefish,
    n01456454: deepwater pipefish, n01456756: seahorse, n01457082: snipefish, n01457407: shrimpfish,
    n01457852: trumpetfish, n01481498: rabbitfish, n01483021: cow shark, n01483830: porbeagle, n01484285: shortfin
      mako, n01484447: longfin mako, n01484562: bonito shark, n01485479: basking shark, n01486010: thresher,
    n01486540: carpet shark, n01486838: nurse shark, n01487506: sand tiger, n01488038: whale shark,
    n01489501: bull shark, n01489709: sandbar shark, n01489920: blacktip shark, n01490112: whitetip
      shark, n01490360: dusky shark, n01490670: lemon shark, n01491006: blue shark, n01491661: soupfin
      shark, n01492569: smoothhound, n01492708: American smooth dogfish, n01492860: Florida smoothhound,
    n01493146: whitetip shark, n01493829: Atlantic spiny dogfish, n01494041: Pacific spiny dogfish,
    n01494757: smooth hammerhead, n01494882: smalleye hammerhead, n01495006: shovelhead, n01495493: angel
      shark, n01497413: smalltooth sawfish, n01497738: guitarfish, n01498406: roughtail stingray,
    n01498699: butterfly ray, n01499396: spotted eagle ray, n01499732: cownose ray, n01500476: Atlantic
      manta, n01500854: devil ray, n01501641: grey skate, n01501777: little skate, n01501948: thorny
      skate, n01502101: barndoor skate, n02512752: fingerling, n02512830: game fish, n02513248: rough
      fish, n02513355: groundfish, n02513727: parr, n02513805: mouthbreeder, n02513939: spawner, n02515713: coelacanth,
    n02516776: ceratodus, n02518324: European catfish, n02518622: electric catfish, n02519340: horned
      pout, n02519472: brown bullhead, n02519862: blue catfish, n02520147: flathead catfish, n02520525: armored
      catfish, n02520810: sea catfish, n02522637: codling, n02522722: Atlantic cod, n02522866: Pacific
      cod, n02523110: whiting, n02523427: burbot, n02523877: haddock, n02524202: pollack, n02524659: silver
      hake, n02524928: ling, n02525382: cusk, n02525703: grenadier, n02526425: elver, n02526818: common
      eel, n02527057: tuna, n02527271: moray, n02527622: conger, n02529293: beaked salmon, n02530052: whitebait,
    n02530188: brit, n02530637: common American shad, n02530831: river shad, n02530999: allice shad,
    n02531114: alewife, n02531625: menhaden, n02532272: Atlantic herring, n02532451: Pacific herring,
    n02532786: sild, n02532918: brisling, n02533545: Pacific sardine, n02534165: mediterranean anchovy,
    n02535080: parr, n02535163: blackfish, n02535258: redfish, n02535759: landlocked salmon, n02536165: sockeye,
    n02536456: chinook, n02537525: rainbow trout, n02537716: sea trout, n02538010: lake trout, n02538216: brook
      trout, n02538562: Arctic char, n02539424: lake whitefish, n02539573: cisco, n02539894: round
      whitefish, n02540983: sparling, n02541257: capelin, n02542017: ladyfish, n02542432: bonefish,
    n02542958: argentine, n02543255: lanternfish, n02543565: lizardfish, n02544274: lancetfish, n02545841: opah,
    n02546028: New World opah, n02546627: dealfish, n02547014: oarfish, n02547733: batfish, n02548247: goosefish,
    n02548884: oyster fish, n02549248: frogfish, n02549376: sargassum fish, n02550203: timucu, n02550655: monoplane
      flying fish, n02551134: halfbeak, n02551668: saury, n02553028: lingcod, n02555863: perch, n02556373: climbing
      perch, n02557182: yellow perch, n02557318: European perch, n02557909: blue pike, n02558206: snail
      darter, n02558860: cusk-eel, n02559144: brotula, n02559383: pearlfish, n02560110: snook, n02561381: northern
      pike, n02561514: muskellunge, n02561803: chain pickerel, n02561937: redfin pickerel, n02562971: black
      crappie, n02563079: white crappie, n02563648: pumpkinseed, n02563792: bluegill, n02563949: spotted
      sunfish, n02564270: freshwater bass, n02564403: rock bass, n02564935: Kentucky black bass, n02565072: smallmouth,
    n02565324: largemouth, n02566489: white perch, n02566665: yellow bass, n02567334: blackmouth bass,
    n02567633: rock sea bass, n02568087: striped bass, n02568447: stone bass, n02569631: rock hind,
    n02569905: creole-fish, n02570164: jewfish, n02570484: soapfish, n02571167: rainbow seaperch,
    n02571652: bigeye, n02571810: catalufa, n02572484: flame fish, n02573249: tilefish, n02573704: bluefish,
    n02574271: cobia, n02575325: sharksucker, n02575590: whale sucker, n02576906: crevalle jack, n02577041: yellow
      jack, n02577164: runner, n02577403: rainbow runner, n02577662: leatherjacket, n02577952: threadfish,
    n02578454: lookdown, n02578771: amberjack, n02578928: yellowtail, n02579303: kingfish, n02579762: Florida
      pompano, n02579928: permit, n02580679: horse mackerel, n02580830: horse mackerel, n02581108: bigeye
      scad, n02581482: mackerel scad, n02581642: round scad, n02582220: Coryphaena hippurus, n02582349: Coryphaena
      equisetis, n02582721: pomfret, n02583890: tetra, n02584145: cardinal tetra, n02584449: piranha,
    n02586238: bolti, n02587051: red snapper, n02587300: grey snapper, n02587479: mutton snapper,
    n02587618: schoolmaster, n02587877: yellowtail, n02588794: margate, n02588945: Spanish grunt,
    n02589062: tomtate, n02589196: cottonwick, n02589316: sailor's-choice, n02589623: porkfish, n02589796: pompon,
    n02590094: pigfish, n02591330: red porgy, n02591613: European sea bream, n02591911: Atlantic sea
      bream, n02592055: sheepshead, n02592371: pinfish, n02592734: sheepshead porgy, n02593019: snapper,
    n02593191: black bream, n02593453: scup, n02593679: scup, n02594942: striped drum, n02595056: jackknife-fish,
    n02595339: silver perch, n02595702: red drum, n02596067: mulloway, n02596252: maigre, n02596720: Atlantic
      croaker, n02597004: yellowfin croaker, n02597608: kingfish, n02597818: king whiting, n02597972: northern
      whiting, n02598134: corbina, n02598573: white croaker, n02598878: white croaker, n02599347: weakfish,
    n02599557: spotted weakfish, n02600503: red goatfish, n02600798: yellow goatfish, n02601767: striped
      mullet, n02601921: white mullet, n02602059: liza, n02602760: jacksmelt, n02603540: great barracuda,
    n02603862: sweeper, n02604480: Bermuda chub, n02604954: spadefish, n02605703: chaetodon, n02605936: angelfish,
    n02606751: beaugregory, n02607201: clown anemone fish, n02607470: sergeant major, n02608284: pigfish,
    n02608547: hogfish, n02608860: slippery dick, n02608996: puddingwife, n02609302: bluehead, n02609823: pearly
      razorfish, n02610066: tautog, n02610373: cunner, n02610664: parrotfish, n02610980: threadfin,
    n02611561: jawfish, n02611898: stargazer, n02612167: sand stargazer, n02613572: shanny, n02613820: Molly
      Miller, n02614140: clinid, n02614653: bluethroat pikeblenny, n02615298: rock gunnel, n02616128: eelblenny,
    n02616397: wrymouth, n02616851: wolffish, n02617537: viviparous eelpout, n02618094: ocean pout,
    n02618513: sand lance, n02618827: dragonet, n02619550: mudskipper, n02619861: sleeper, n02620167: flathead,
    n02620578: archerfish, n02621258: surgeonfish, n02622249: snake mackerel, n02622547: escolar,
    n02622712: oilfish, n02622955: cutlassfish, n02624551: common mackerel, n02624807: Spanish mackerel,
    n02624987: chub mackerel, n02625258: wahoo, n02625851: king mackerel, n02626089: Scomberomorus
      maculatus, n02626265: cero, n02626471: sierra, n02627037: albacore, n02627292: bluefin, n02627532: yellowfin,
    n02628062: skipjack, n02628259: Chile bonito, n02628600: skipjack, n02629230: bonito, n02629716: swordfish,
    n02630615: Atlantic sailfish, n02631330: blue marlin, n02631475: black marlin, n02631628: striped
      marlin, n02631775: white marlin, n02632039: spearfish, n02632494: louvar, n02633422: dollarfish,
    n02633677: palometa, n02633977: harvestfish, n02634545: driftfish, n02635154: barrelfish, n02635580: clingfish,
    n02636405: Atlantic tripletail, n02636550: Pacific tripletail, n02637179: yellowfin mojarra, n02637475: silver
      jenny, n02637977: whiting, n02639087: bowfin, n02639605: paddlefish, n02639922: Chinese paddlefish,
    n02640626: Pacific sturgeon, n02640857: beluga, n02643316: plumed scorpionfish, n02643836: stonefish,
    n02644360: copper rockfish, n02644501: vermillion rockfish, n02644665: red rockfish, n02644817: rosefish,
    n02645538: bullhead, n02645691: miller's-thumb, n02645953: sea raven, n02646892: lumpsucker, n02648035: pogge,
    n02648916: kelp greenling, n02649218: painted greenling, n02649546: flathead, n02650413: tub gurnard,
    n02651060: northern sea robin, n02652132: flying gurnard, n02653497: queen triggerfish, n02654112: leatherjacket,
    n02654745: cowfish, n02655848: porcupinefish, n02656032: balloonfish, n02656301: burrfish, n02656969: sharptail
      mola, n02657694: flounder, n02658531: plaice, n02658811: European flatfish, n02659176: yellowtail
      flounder, n02659478: winter flounder, n02659808: lemon sole, n02660091: American plaice, n02660208: halibut,
    n02660519: Atlantic halibut, n02660640: Pacific halibut, n02661473: southern flounder, n02661618: summer
      flounder, n02662397: horned whiff, n02662559: sand dab, n02662825: windowpane, n02662993: brill,
    n02663211: turbot, n02663485: tonguefish, n02664285: European sole, n02664642: English sole, n02665250: hogchoker}
footwear:
  seen: {n03047690: clog, n03124043: cowboy boot, n03680355: Loafer, n04120489: running shoe}
  unseen: {n02713364: anklet, n02735538: arctic, n02767147: baby shoe, n02855701: blucher, n02873733: bootee,
    n02882894: bowling shoe, n02904927: brogan, n02925666: buskin, n02938218: calceus, n03025250: chopine,
    n03027625: chukka, n03041449: cleats, n03090710: congress boot, n03297103: espadrille, n03361550: flats,
    n03364008: flip-flop, n03364156: flipper, n03411079: gaiter, n03516844: Hessian boot, n03547530: huarache,
    n03600475: jodhpur, n03776877: moccasin, n03798061: mule, n03967270: plimsoll, n04027706: pusher,
    n04116294: rubber boot, n04122578: sabot, n04124370: saddle oxford, n04156411: scuffer, n04228581: ski
      boot, n04239786: slingback, n04272389: spectator pump, n04386664: talaria, n04542715: waders,
    n04545748: walker, n04546081: walking shoe, n04570118: wedgie, n04593524: wing tip}
fruit:
  seen: {n07742313: Granny Smith, n07745940: strawberry, n07749582: lemon, n07753113: fig, n07753275: pineapple,
    n07753592: banana, n07754684: jackfruit, n07768694: pomegranate, n11879895: rapeseed, n12144580: corn,
    n12267677: acorn, n12620546: hip, n12768682: buckeye}
  unseen: {n07737594: bunya bunya, n07737745: peanut, n07738105: freestone, n07738224: cling, n07739035: windfall,
    n07739344: crab apple, n07739923: Baldwin, n07740033: Cortland, n07740115: Cox's Orange Pippin,
    n07740342: Golden Delicious, n07740461: Red Delicious, n07740597: Empire, n07740744: Grimes' golden,
    n07740855: Jonathan, n07741138: Macoun, n07741235: Northern Spy, n07741357: Pearmain, n07741623: Prima,
    n07741706: Stayman, n07741804: Winesap, n07741888: Stayman Winesap, n07742224: Bramley's Seedling,
    n07742415: Lane's Prince Albert, n07742513: Newtown Wonder, n07742605: Rome Beauty, n07743224: bilberry,
    n07743384: huckleberry, n07743544: blueberry, n07743723: wintergreen, n07743902: cranberry, n07744057: lingonberry,
    n07744430: gooseberry, n07744559: black currant, n07744682: red currant, n07744811: blackberry,
    n07745046: boysenberry, n07745197: dewberry, n07745357: loganberry, n07745466: raspberry, n07745661: saskatoon,
    n07746038: sugarberry, n07746186: persimmon, n07746334: acerola, n07746551: carambola, n07746749: ceriman,
    n07746910: carissa plum, n07747811: temple orange, n07748157: clementine, n07748276: satsuma,
    n07748416: tangerine, n07748574: tangelo, n07748753: bitter orange, n07749095: Jaffa orange, n07749192: navel
      orange, n07749312: Valencia orange, n07749446: kumquat, n07749870: key lime, n07749969: grapefruit,
    n07750146: pomelo, n07750299: citrange, n07750449: citron, n07750736: Jordan almond, n07750872: apricot,
    n07751004: peach, n07751148: nectarine, n07751280: pitahaya, n07751737: damson, n07751858: greengage,
    n07751977: beach plum, n07752109: sloe, n07752264: Victoria plum, n07752514: dried apricot, n07752602: prune,
    n07752782: seedless raisin, n07752874: seeded raisin, n07752966: currant, n07753448: anchovy pear,
    n07753980: granadilla, n07754155: sweet calabash, n07754279: bell apple, n07754451: breadfruit,
    n07755262: canistel, n07755619: melon ball, n07755929: cantaloup, n07756325: honeydew, n07756499: Persian
      melon, n07756641: net melon, n07756838: casaba, n07756951: watermelon, n07757511: bing cherry,
    n07757753: blackheart, n07757874: capulin, n07758125: amarelle, n07758260: morello, n07758407: cocoa
      plum, n07759194: Concord grape, n07759324: Catawba, n07759576: scuppernong, n07760070: emperor,
    n07760153: muscat, n07760297: ribier, n07760395: sultana, n07760673: flame tokay, n07760755: Thompson
      Seedless, n07761141: cherimoya, n07761309: soursop, n07761611: sweetsop, n07761777: ilama, n07761954: pond
      apple, n07762114: papaw, n07762244: papaya, n07762373: kai apple, n07762534: ketembilla, n07762740: ackee,
    n07762913: durian, n07763107: feijoa, n07763290: genip, n07763483: genipap, n07763629: kiwi, n07763792: loquat,
    n07763987: mangosteen, n07764155: mango, n07764315: sapodilla, n07764486: sapote, n07764630: tamarind,
    n07764847: avocado, n07765073: date, n07765208: elderberry, n07765361: guava, n07765517: mombin,
    n07765612: hog plum, n07765728: hog plum, n07765862: jaboticaba, n07765999: jujube, n07766173: litchi,
    n07766409: longanberry, n07766530: mamey, n07766723: marang, n07766891: medlar, n07767002: medlar,
    n07767171: mulberry, n07767549: black olive, n07767709: green olive, n07768068: bosc, n07768139: anjou,
    n07768230: bartlett, n07768318: seckel, n07768590: plumcot, n07768858: prickly pear, n07769102: Barbados
      gooseberry, n07769306: quandong, n07769465: quandong nut, n07769584: quince, n07769731: rambutan,
    n07769886: pulasan, n07770034: rose apple, n07770180: sorb, n07770439: sour gourd, n07770763: pumpkin
      seed, n07770869: betel nut, n07771082: beechnut, n07771405: black walnut, n07771539: English
      walnut, n07771731: brazil nut, n07771891: butternut, n07772026: souari nut, n07772147: cashew,
    n07772274: chestnut, n07772413: chincapin, n07772788: hazelnut, n07772935: coconut, n07774182: grugru
      nut, n07774295: hickory nut, n07774596: macadamia nut, n07774719: pecan, n07774842: pine nut,
    n07775050: pistachio, n07775197: sunflower seed, n07814634: cumin, n07929351: coffee bean, n11612235: cembra
      nut, n11636835: juniper berry, n11685091: pip, n11689197: bonduc nut, n11689367: Job's tears,
    n11689678: castor bean, n11689815: cottonseed, n11689957: candlenut, n11700279: May apple, n11723986: baneberry,
    n11748811: peanut, n11750173: tonka bean, n11766046: algarroba, n11766432: screw bean, n11823305: amaranth,
    n11946313: safflower seed, n12036226: samara, n12123648: barleycorn, n12142357: wheat berry, n12144313: mealie,
    n12157179: rye, n12162758: prairie gourd, n12172364: okra, n12193334: quandong, n12197601: kola
      nut, n12280364: mast, n12301445: olive, n12487058: calabar bean, n12493426: carob, n12515925: chickpea,
    n12532564: soy, n12544539: lentil, n12560621: garden pea, n12561594: field pea, n12576323: broad
      bean, n12578916: cowpea, n12585373: coquilla nut, n12590715: palm nut, n12592839: babassu nut,
    n12593341: cohune nut, n12642090: wild cherry, n12644283: marasca, n12647787: hagberry, n12650805: chokecherry,
    n12658481: rowanberry, n12696830: neem seed, n12815838: calabash, n12928819: jumping bean, n13135692: fruitlet,
    n13136781: nutlet, n13137225: syconium, n13137951: simple fruit, n13138155: acinus, n13139321: loment,
    n13139482: pyxidium, n13140367: accessory fruit, n13141415: buckthorn berry, n13150378: cubeb,
    n13150592: schizocarp, n15086247: linseed}
fungus:
  seen: {n13052670: hen-of-the-woods}
  unseen: {n12963628: powdery mildew, n12964920: Dutch elm fungus, n12965951: rye ergot, n12966804: black
      root rot fungus, n12966945: dead-man's-fingers, n12968309: brown cup, n12969425: Scleroderma
      citrinum, n12969670: Scleroderma flavidium, n12969927: Scleroderma bovista, n12970293: stalked
      puffball, n12970733: stalked puffball, n12971804: Rhizopogon idahoensis, n12972136: Truncocolumella
      citrina, n12973443: mucor, n12973937: bread mold, n12975804: true slime mold, n12976554: dictostylium,
    n12978076: pond-scum parasite, n12979316: potato wart fungus, n12979829: white fungus, n12980080: water
      mold, n12981086: blue mold fungus, n12981301: onion mildew, n12981443: tobacco mildew, n12981954: white
      rust, n12982590: damping off fungus, n12982915: Phytophthora citrophthora, n12983048: Phytophthora
      infestans, n12983654: clubroot fungus, n12983873: Geglossaceae, n12984267: Rufous rubber cup,
    n12984489: devil's cigar, n12984595: devil's urn, n12985420: truffle, n12985773: club fungus,
    n12986227: tooth fungus, n12987423: ascolichen, n12987535: basidiolichen, n12988341: manna lichen,
    n12988572: archil, n12989007: roccella, n12989938: beard lichen, n12990597: horsehair lichen,
    n12991184: reindeer moss, n12991837: crottle, n12992177: Iceland moss, n12995601: true fungus,
    n13000891: mushroom, n13001041: mushroom, n13001206: toadstool, n13001366: horse mushroom, n13001529: meadow
      mushroom, n13001930: shiitake, n13002209: scaly lentinus, n13002750: royal agaric, n13002925: false
      deathcap, n13003061: fly agaric, n13003254: death cap, n13003522: blushing mushroom, n13003712: destroying
      angel, n13004423: chanterelle, n13004640: floccose chanterelle, n13004826: pig's ears, n13004992: cinnabar
      chanterelle, n13005329: jack-o-lantern fungus, n13005984: inky cap, n13006171: shaggymane, n13006631: milkcap,
    n13006894: fairy-ring mushroom, n13007417: oyster mushroom, n13007629: olive-tree agaric, n13008157: Pholiota
      astragalina, n13008315: Pholiota aurea, n13008485: Pholiota destruens, n13008689: Pholiota flammans,
    n13008839: Pholiota flavida, n13009085: nameko, n13009244: Pholiota squarrosa-adiposa, n13009429: Pholiota
      squarrosa, n13009656: Pholiota squarrosoides, n13010694: Stropharia ambigua, n13010951: Stropharia
      hornemannii, n13011221: Stropharia rugoso-annulata, n13011595: gill fungus, n13012253: Entoloma
      lividum, n13012469: Entoloma aprile, n13012973: Chlorophyllum molybdites, n13013764: parasol
      mushroom, n13013965: poisonous parasol, n13014097: Lepiota naucina, n13014265: Lepiota rhacodes,
    n13014409: American parasol, n13014581: Lepiota rubrotincta, n13014741: Lepiota clypeolaria, n13014879: onion
      stem, n13015509: pink disease fungus, n13015688: bottom rot fungus, n13016076: potato fungus,
    n13016289: coffee fungus, n13017102: blewits, n13017240: sandy mushroom, n13017439: Tricholoma
      pessundatum, n13017610: Tricholoma sejunctum, n13017789: man-on-a-horse, n13017979: Tricholoma
      venenata, n13018088: Tricholoma pardinum, n13018232: Tricholoma vaccinum, n13018407: Tricholoma
      aurantium, n13018906: Volvaria bombycina, n13019496: Pluteus aurantiorugosus, n13019643: Pluteus
      magnus, n13019835: deer mushroom, n13020191: straw mushroom, n13020481: Volvariella bombycina,
    n13020964: Clitocybe clavipes, n13021166: Clitocybe dealbata, n13021332: Clitocybe inornata, n13021543: Clitocybe
      robusta, n13021689: Clitocybe irina, n13021867: Clitocybe subconnexa, n13022210: winter mushroom,
    n13023134: sac fungus, n13024653: grainy club, n13025854: baker's yeast, n13026015: wine-maker's
      yeast, n13027557: Aspergillus fumigatus, n13027879: brown root rot fungus, n13028937: Leotia
      lubrica, n13029122: Mitrula elegans, n13029326: Sarcoscypha coccinea, n13029610: Caloscypha
      fulgens, n13029760: Aleuria aurantia, n13030616: Peziza domicilina, n13030852: blood cup, n13031193: Urnula
      craterium, n13031323: Galiella rufa, n13031474: Jafnea semitosta, n13032381: common morel, n13032618: Disciotis
      venosa, n13033134: Verpa bohemica, n13033396: Verpa conica, n13033577: black morel, n13033879: Morchella
      crassipes, n13034062: Morchella semilibera, n13034555: Wynnea americana, n13034788: Wynnea sparassoides,
    n13035925: Helvella crispa, n13036116: Helvella acetabulum, n13036312: Helvella sulcata, n13036804: discina,
    n13037585: Gyromitra californica, n13037805: Gyromitra sphaerospora, n13038068: Gyromitra esculenta,
    n13038376: Gyromitra infula, n13038577: Gyromitra fastigiata, n13038744: Gyromitra gigas, n13040629: common
      stinkhorn, n13040796: Phallus ravenelii, n13041312: dog stinkhorn, n13041943: Calostoma lutescens,
    n13042134: Calostoma cinnabarina, n13042316: Calostoma ravenelii, n13042982: stinky squid, n13044375: giant
      puffball, n13045210: Geastrum coronatum, n13045594: Radiigera fuscogleba, n13045975: Astreus
      pteridis, n13046130: Astreus hygrometricus, n13046669: bird's-nest fungus, n13047862: Gastrocybe
      lateritia, n13048447: Macowanites americanus, n13050397: bracket fungus, n13050705: Albatrellus
      dispansus, n13050940: Albatrellus ovinus, n13051346: Neolentinus ponderosus, n13052014: Oligoporus
      leucospongia, n13052248: Polyporus tenuiculus, n13052931: Polyporus squamosus, n13053608: beefsteak
      fungus, n13054073: agaric, n13055423: Boletus chrysenteron, n13055577: Boletus edulis, n13055792: Frost's
      bolete, n13055949: Boletus luridus, n13056135: Boletus mirabilis, n13056349: Boletus pallidus,
    n13056607: Boletus pulcherrimus, n13056799: Boletus pulverulentus, n13057054: Boletus roxanae,
    n13057242: Boletus subvelutipes, n13057422: Boletus variipes, n13057639: Boletus zelleri, n13058037: Fuscoboletinus
      paluster, n13058272: Fuscoboletinus serotinus, n13058608: Leccinum fibrillosum, n13059298: Suillus
      albivelatus, n13059657: old-man-of-the-woods, n13060017: Boletellus russellii, n13061172: snow
      mushroom, n13061348: witches' butter, n13061471: Tremella foliacea, n13061704: Tremella reticulata,
    n13062421: Jew's-ear, n13064111: flax rust, n13064457: blister rust, n13065089: wheat rust, n13065514: apple
      rust, n13066448: covered smut, n13066979: loose smut, n13067330: boil smut, n13067532: Sphacelotheca,
    n13067672: head smut, n13068255: bunt, n13068434: bunt, n13068735: onion smut, n13069224: wheat
      flag smut, n13069773: felt fungus, n13070875: Hygrocybe acutoconica, n13071371: Hygrophorus
      borealis, n13071553: Hygrophorus caeruleus, n13071815: Hygrophorus inocybiformis, n13072031: Hygrophorus
      kauffmanii, n13072209: Hygrophorus marzuolus, n13072350: Hygrophorus purpurascens, n13072528: Hygrophorus
      russula, n13072706: Hygrophorus sordidus, n13072863: Hygrophorus tennesseensis, n13073055: Hygrophorus
      turundus, n13073703: Neohygrophorus angelesianus, n13074619: Cortinarius armillatus, n13074814: Cortinarius
      atkinsonianus, n13075020: Cortinarius corrugatus, n13075272: Cortinarius gentilis, n13075441: Cortinarius
      mutabilis, n13075684: Cortinarius semisanguineus, n13075847: Cortinarius subfoetidus, n13076041: Cortinarius
      violaceus, n13076405: Gymnopilus spectabilis, n13076643: Gymnopilus validipes, n13076831: Gymnopilus
      ventricosus, n13078021: verticillium, n13079073: monilia, n13079567: Candida albicans, n13080306: blastomycete,
    n13080866: yellow spot fungus, n13081229: green smut fungus, n13081999: dry rot, n13082568: rhizoctinia,
    n13226871: earthtongue, n13231678: shoestring fungus, n13231919: Armillaria caligata, n13232106: Armillaria
      ponderosa, n13232363: Armillaria zelleri, n13232779: honey mushroom}
geological formation:
  seen: {n09193705: alp, n09288635: geyser, n09332890: lakeside, n09421951: sandbar, n09472597: volcano}
  unseen: {n08596076: littoral, n09186592: abyssal zone, n09194227: Alpine glacier, n09199101: anthill,
    n09201998: aquifer, n09205509: arete, n09206896: arroyo, n09210862: atoll, n09214269: barbecue
      pit, n09214916: barrier reef, n09218641: ben, n09219233: berm, n09224725: bluff, n09226869: borrow
      pit, n09228055: brae, n09230202: butte, n09231117: caldera, n09233446: canyon, n09233603: canyonside,
    n09239302: cavern, n09245515: cirque, n09248153: coast, n09249155: collector, n09257843: cove,
    n09259025: crag, n09262690: dale, n09264803: delta, n09266604: diapir, n09268007: divot, n09269341: down,
    n09269472: downhill, n09269882: draw, n09274152: escarpment, n09274305: esker, n09283405: foothill,
    n09283866: foreshore, n09289596: glen, n09290350: gopher hole, n09294877: grotto, n09295210: growler,
    n09295946: gulch, n09305031: hollow, n09305898: hot spring, n09308743: icecap, n09309046: ice
      field, n09309168: ice floe, n09327077: kopje, n09330378: lake bed, n09331251: lakefront, n09335693: landfall,
    n09344324: lunar crater, n09344724: maar, n09348460: massif, n09351905: mesa, n09357346: molehill,
    n09357447: monocline, n09361517: mountainside, n09362316: mouth, n09362945: mull, n09375606: nullah,
    n09376786: oceanfront, n09391644: piedmont, n09391774: Piedmont glacier, n09393524: plage, n09396465: point,
    n09396608: polar glacier, n09398076: pothole, n09398677: precipice, n09402944: quicksand, n09403086: rabbit
      burrow, n09403734: range, n09410224: rift valley, n09411295: ripple mark, n09415584: riverbank,
    n09415671: riverbed, n09421031: saltpan, n09422190: sandpit, n09422631: sanitary landfill, n09425019: sawpit,
    n09428628: seaside, n09429630: seif dune, n09433312: shoal, n09435739: sinkhole, n09436444: ski
      slope, n09445008: steep, n09447666: strand, n09448690: streambed, n09452291: swale, n09452760: swell,
    n09454153: talus, n09454744: tar pit, n09456207: terrace, n09457979: tidal basin, n09458269: tideland,
    n09459979: tor, n09466678: uphill, n09470222: vein, n09474010: wadi, n09474412: wall, n09474765: warren,
    n09475925: waterside, n09476123: water table}
hoofed animal:
  seen: {n02389026: sorrel, n02396427: wild boar, n02397096: warthog, n02398521: hippopotamus, n02403003: ox,
    n02412080: ram, n02415577: bighorn, n02417914: ibex, n02422106: hartebeest, n02422699: impala,
    n02437312: Arabian camel}
  unseen: {n02372140: dinoceras, n02375302: roan, n02375438: stablemate, n02375757: gee-gee, n02375862: eohippus,
    n02377291: stud, n02377388: gelding, n02377603: broodmare, n02378149: remount, n02378299: palfrey,
    n02378541: cavalry horse, n02378625: charger, n02378755: steed, n02378870: prancer, n02378969: hack,
    n02379081: cow pony, n02379183: quarter horse, n02379329: Morgan, n02379430: Tennessee walker,
    n02379630: American saddle horse, n02379743: Appaloosa, n02379908: Arabian, n02380052: Lippizan,
    n02380464: polo pony, n02380875: bucking bronco, n02381004: buckskin, n02381119: crowbait, n02381261: dun,
    n02381364: grey, n02381609: tarpan, n02381831: Przewalski's horse, n02382039: cayuse, n02382132: hack,
    n02382204: hack, n02382338: plow horse, n02382635: Shetland pony, n02382750: Welsh pony, n02382850: Exmoor,
    n02383231: thoroughbred, n02384741: steeplechaser, n02385098: pony, n02385214: yearling, n02385580: dark
      horse, n02385676: mudder, n02385776: nonstarter, n02385898: stalking-horse, n02386141: cob,
    n02386224: hackney, n02386746: packhorse, n02386853: carthorse, n02386968: Clydesdale, n02387093: Percheron,
    n02387254: farm horse, n02387346: shire, n02387452: pole horse, n02387722: post horse, n02387887: coach
      horse, n02387983: pacer, n02388143: pacer, n02388453: pole horse, n02388588: stepper, n02388735: chestnut,
    n02388832: liver chestnut, n02388917: bay, n02389128: palomino, n02389261: pinto, n02389779: burro,
    n02389865: moke, n02389943: jack, n02390015: jennet, n02390101: mule, n02390258: hinny, n02390640: African
      wild ass, n02390738: kiang, n02390938: chigetai, n02391234: common zebra, n02391373: mountain
      zebra, n02391508: grevy's zebra, n02391617: quagga, n02392434: Indian rhinoceros, n02392555: woolly
      rhinoceros, n02392824: white rhinoceros, n02393161: black rhinoceros, n02393807: New World tapir,
    n02393940: Malayan tapir, n02395931: porker, n02396014: boar, n02396088: sow, n02396157: razorback,
    n02396796: babirusa, n02397744: collared peccary, n02397987: white-lipped peccary, n02403153: stirk,
    n02403231: bullock, n02403740: heifer, n02403820: bullock, n02404432: longhorn, n02404906: zebu,
    n02405101: aurochs, n02405302: yak, n02405440: banteng, n02405577: Welsh, n02405692: red poll,
    n02405799: Santa Gertrudis, n02405929: Aberdeen Angus, n02406046: Africander, n02406432: Ayrshire,
    n02406533: Brown Swiss, n02406647: Charolais, n02406749: Jersey, n02406859: Devon, n02406952: grade,
    n02407071: Durham, n02407172: milking shorthorn, n02407276: Galloway, n02407390: Friesian, n02407521: Guernsey,
    n02407625: Hereford, n02407763: cattalo, n02408660: Indian buffalo, n02408817: carabao, n02409038: anoa,
    n02409202: tamarau, n02409508: Cape buffalo, n02410011: gaur, n02410141: gayal, n02410702: American
      bison, n02410900: wisent, n02411206: musk ox, n02411999: ewe, n02412210: wether, n02413050: black
      sheep, n02413484: Cotswold, n02413593: Hampshire, n02413717: Lincoln, n02413824: Exmoor, n02413917: Cheviot,
    n02414043: broadtail, n02414209: longwool, n02414290: merino, n02414442: Rambouillet, n02414763: argali,
    n02414904: Marco Polo sheep, n02415130: urial, n02415253: Dall sheep, n02415829: mouflon, n02416104: aoudad,
    n02416820: kid, n02416880: billy, n02416964: nanny, n02417242: Cashmere goat, n02417387: Angora,
    n02417663: bezoar goat, n02417785: markhor, n02418465: mountain goat, n02418770: goral, n02419056: serow,
    n02419336: chamois, n02419634: takin, n02420509: blackbuck, n02420828: gerenuk, n02421136: addax,
    n02421449: gnu, n02421792: dik-dik, n02422391: sassaby, n02423218: Thomson's gazelle, n02423362: Gazella
      subgutturosa, n02423589: springbok, n02424085: bongo, n02424486: greater kudu, n02424589: lesser
      kudu, n02424909: nyala, n02425086: mountain nyala, n02425228: bushbuck, n02425532: nilgai, n02425887: sable
      antelope, n02426176: saiga, n02426481: steenbok, n02427032: common eland, n02427183: giant eland,
    n02427470: kob, n02427576: lechwe, n02428089: puku, n02428508: gemsbok, n02428842: forest goat,
    n02429456: pronghorn, n02430748: pricket, n02430830: fawn, n02431337: hart, n02431441: hind, n02431542: brocket,
    n02431628: sambar, n02431785: wapiti, n02431976: Japanese deer, n02432291: Virginia deer, n02432704: black-tailed
      deer, n02432983: elk, n02433318: fallow deer, n02433729: roebuck, n02434190: woodland caribou,
    n02434415: barren ground caribou, n02434712: brocket, n02434954: muntjac, n02435216: musk deer,
    n02435517: pere david's deer, n02436224: kanchil, n02436353: napu, n02436645: water chevrotain,
    n02437482: Bactrian camel, n02437971: domestic llama, n02438173: guanaco, n02438272: alpaca, n02438580: vicuna,
    n02439398: okapi}
insect:
  seen: {n02165105: tiger beetle, n02174001: rhinoceros beetle, n02259212: leafhopper, n02268443: dragonfly,
    n02268853: damselfly, n02276258: admiral, n02277742: ringlet, n02279972: monarch, n02281406: sulphur
      butterfly}
  unseen: {n02160947: social insect, n02161225: holometabola, n02161338: defoliator, n02161457: pollinator,
    n02161588: gallfly, n02162561: scorpion fly, n02163008: hanging fly, n02163297: collembolan, n02165877: two-spotted
      ladybug, n02166229: Mexican bean beetle, n02166567: Hippodamia convergens, n02166826: vedalia,
    n02167505: bombardier beetle, n02167944: searcher, n02168427: glowworm, n02169218: pine sawyer,
    n02169705: flea beetle, n02169974: Colorado potato beetle, n02170599: buffalo carpet beetle, n02170738: black
      carpet beetle, n02171164: bee beetle, n02172518: scarab, n02172678: tumblebug, n02172761: dorbeetle,
    n02173113: green June beetle, n02173373: Japanese beetle, n02173784: Oriental beetle, n02174659: cockchafer,
    n02175014: rose chafer, n02175569: rose chafer, n02175916: stag beetle, n02176439: click beetle,
    n02176747: firefly, n02177196: water beetle, n02177506: whirligig beetle, n02177775: deathwatch
      beetle, n02178411: snout beetle, n02178717: boll weevil, n02179192: oil beetle, n02179340: Spanish
      fly, n02179891: Dutch-elm beetle, n02180427: spruce bark beetle, n02180875: rove beetle, n02181724: flour
      beetle, n02182355: pea weevil, n02182642: bean weevil, n02182930: rice weevil, n02183096: Asian
      longhorned beetle, n02183507: web spinner, n02184473: common louse, n02184589: head louse, n02184720: body
      louse, n02185167: crab louse, n02185481: bird louse, n02186717: Pulex irritans, n02187150: dog
      flea, n02187279: cat flea, n02187554: chigoe, n02187900: sticktight, n02189670: Hessian fly,
    n02190790: housefly, n02191273: tsetse fly, n02191979: bluebottle, n02192252: greenbottle, n02192513: flesh
      fly, n02192814: tachina fly, n02194249: human botfly, n02194750: sheep botfly, n02195091: warble
      fly, n02195526: horsefly, n02195819: bee fly, n02196119: robber fly, n02196896: apple maggot,
    n02197185: Mediterranean fruit fly, n02197689: drosophila, n02197877: vinegar fly, n02198129: leaf
      miner, n02198859: horse tick, n02199170: sheep ked, n02199502: horn fly, n02200630: gnat, n02200850: yellow-fever
      mosquito, n02201000: Asian tiger mosquito, n02201497: anopheline, n02201626: malarial mosquito,
    n02202006: common mosquito, n02202124: Culex quinquefasciatus, n02202678: punkie, n02203152: midge,
    n02203592: fungus gnat, n02203978: psychodid, n02204249: sand fly, n02204907: armyworm, n02205219: crane
      fly, n02205673: blackfly, n02207179: drone, n02207345: queen bee, n02207647: soldier, n02207805: worker
      bee, n02208498: Africanized bee, n02208848: black bee, n02208979: Carniolan bee, n02209111: Italian
      bee, n02209354: carpenter bee, n02209624: bumblebee, n02209964: cuckoo-bumblebee, n02210427: andrena,
    n02210921: Nomia melanderi, n02211444: leaf-cutting bee, n02211627: mason bee, n02211896: potter
      bee, n02213239: giant hornet, n02213543: common wasp, n02213663: bald-faced hornet, n02213788: yellow
      jacket, n02214096: Polistes annularis, n02214341: mason wasp, n02214499: potter wasp, n02214660: Mutillidae,
    n02214773: velvet ant, n02215621: mason wasp, n02216211: cicada killer, n02216365: mud dauber,
    n02216740: gall wasp, n02218134: chalcis fly, n02218371: ichneumon fly, n02219015: birch leaf
      miner, n02220055: pharaoh ant, n02220225: little black ant, n02220518: army ant, n02220804: carpenter
      ant, n02221083: fire ant, n02221414: wood ant, n02221715: Formica fusca, n02222035: sanguinary
      ant, n02222321: bulldog ant, n02222582: Amazon ant, n02224023: Reticulitermes lucifugus, n02224713: Mastotermes
      darwiniensis, n02225081: Mastotermes electrodominicus, n02225798: powder-post termite, n02227247: migratory
      locust, n02227604: migratory grasshopper, n02228697: mormon cricket, n02229156: sand cricket,
    n02229765: mole cricket, n02230023: European house cricket, n02230187: field cricket, n02230634: snowy
      tree cricket, n02231803: diapheromera, n02232223: walking leaf, n02233943: oriental cockroach,
    n02234355: American cockroach, n02234570: Australian cockroach, n02234848: German cockroach, n02235205: giant
      cockroach, n02236241: praying mantis, n02236355: bug, n02237868: four-lined plant bug, n02238358: tarnished
      plant bug, n02238594: lace bug, n02239192: chinch bug, n02239774: squash bug, n02240068: leaf-footed
      bug, n02240517: bedbug, n02241008: backswimmer, n02241426: true bug, n02242137: giant water
      bug, n02242455: water scorpion, n02243209: water boatman, n02243878: common pond-skater, n02244515: conenose,
    n02244797: wheel bug, n02245111: firebug, n02245443: cotton stainer, n02246941: citrus whitefly,
    n02247216: greenhouse whitefly, n02247655: superbug, n02248062: cotton strain, n02249134: brown
      soft scale, n02249809: San Jose scale, n02250280: cochineal insect, n02251067: citrophilous
      mealybug, n02251233: Comstock mealybug, n02251593: citrus mealybug, n02252799: apple aphid,
    n02252972: blackfly, n02253264: green peach aphid, n02253494: ant cow, n02253913: woolly apple
      aphid, n02254246: woolly alder aphid, n02254901: balsam woolly aphid, n02255023: spruce gall
      aphid, n02255391: woolly adelgid, n02256172: jumping plant louse, n02257003: dog-day cicada,
    n02257284: seventeen-year locust, n02257985: froghopper, n02258198: meadow spittlebug, n02258508: pine
      spittlebug, n02258629: Saratoga spittlebug, n02259708: treehopper, n02259987: lantern fly, n02261063: bark-louse,
    n02261757: common booklouse, n02262449: mayfly, n02262803: stonefly, n02264021: ant lion, n02264885: green
      lacewing, n02265330: brown lacewing, n02266050: dobson, n02266421: fish fly, n02266864: alderfly,
    n02267208: snakefly, n02267483: mantispid, n02269340: caddis fly, n02270623: silverfish, n02270945: firebrat,
    n02271222: jumping bristletail, n02272286: tobacco thrips, n02272552: onion thrips, n02273392: common
      European earwig, n02275560: mourning cloak, n02275773: tortoiseshell, n02276078: painted beauty,
    n02276355: red admiral, n02276749: white admiral, n02276902: banded purple, n02277094: red-spotted
      purple, n02277268: viceroy, n02277422: anglewing, n02278024: comma, n02278463: silverspot, n02278980: purple
      emperor, n02279257: peacock, n02281015: small white, n02281136: large white, n02281267: southern
      cabbage butterfly, n02282257: blue, n02282553: American copper, n02283077: Strymon melinus,
    n02283617: moth miller, n02284224: leaf roller, n02284611: tea tortrix, n02284884: orange tortrix,
    n02285179: codling moth, n02286089: gypsy moth, n02286425: browntail, n02286654: gold-tail moth,
    n02287352: Paleacrita vernata, n02287622: Alsophila pometaria, n02289307: bee moth, n02289610: corn
      borer, n02289988: Mediterranean flour moth, n02290340: tobacco moth, n02290664: almond moth,
    n02290870: raisin moth, n02292085: casemaking clothes moth, n02292401: webbing clothes moth, n02292692: carpet
      moth, n02294097: angoumois moth, n02294407: potato moth, n02296021: red underwing, n02296276: antler
      moth, n02296612: heliothis moth, n02297294: armyworm, n02297819: Spodoptera exigua, n02298095: Spodoptera
      frugiperda, n02299039: Manduca sexta, n02299378: Manduca quinquemaculata, n02299846: death's-head
      moth, n02300554: domestic silkworm moth, n02301935: emperor, n02302244: imperial moth, n02302969: luna
      moth, n02303284: cecropia, n02303585: cynthia moth, n02304036: io moth, n02304432: polyphemus
      moth, n02304657: pernyi moth, n02304797: tussah, n02305085: atlas moth, n02305636: tiger moth,
    n02305929: cinnabar, n02306825: eggar, n02307176: tent-caterpillar moth, n02307515: tent-caterpillar
      moth, n02307910: lappet, n02308618: Hyphantria cunea, n02312640: chrysalis, n02312912: imago}
musical instrument:
  seen: {n02672831: accordion, n02676566: acoustic guitar, n02787622: banjo, n02992211: cello, n03272010: electric
      guitar, n03394916: French horn, n03447721: gong, n03494278: harmonica, n03720891: maraca, n03721384: marimba,
    n03840681: ocarina, n03854065: organ, n03884397: panpipe, n04141076: sax, n04311174: steel drum}
  unseen: {n02682407: aeolian harp, n02700895: Amati, n02701730: American organ, n02766792: baby grand,
    n02776978: balalaika, n02786736: bandoneon, n02793089: baritone, n02795978: barrel organ, n02803539: bass
      clarinet, n02803666: bass drum, n02803809: basset horn, n02803934: bass fiddle, n02804123: bass
      guitar, n02834027: B-flat clarinet, n02869249: bones, n02869737: bongo, n02912894: bugle, n02940706: calliope,
    n02965529: carillon, n02990758: celesta, n03006626: chanter, n03035832: cittern, n03038870: clavichord,
    n03086457: concert grand, n03096439: contrabassoon, n03245724: drone, n03254625: dulciana, n03254737: dulcimer,
    n03254862: dulcimer, n03273551: electric organ, n03288742: English horn, n03301568: euphonium,
    n03334492: fife, n03369276: flugelhorn, n03393199: free-reed, n03440682: glockenspiel, n03465500: Guarnerius,
    n03483230: handbell, n03494537: harmonium, n03499907: Hawaiian guitar, n03510866: heckelphone,
    n03512030: helicon, n03518829: high-hat cymbal, n03537550: hornpipe, n03597916: jew's harp, n03609397: kazoo,
    n03612965: kettle, n03628215: koto, n03628831: krummhorn, n03633632: lagerphone, n03698360: lute,
    n03699280: lyre, n03716887: mandola, n03738066: mechanical piano, n03800371: musette, n03800485: musette
      pipe, n03801353: music box, n03831757: nose flute, n03839172: oboe da caccia, n03839276: oboe
      d'amore, n03912218: pennywhistle, n03929091: piccolo, n03945459: tabor pipe, n03950647: pitch
      pipe, n03989777: post horn, n04016846: psaltery, n04049753: rain stick, n04067143: reed pipe,
    n04123123: sackbut, n04132603: samisen, n04141198: saxhorn, n04174500: serpent, n04186624: shawm,
    n04224842: sitar, n04249415: snare drum, n04263950: sourdine, n04278247: spinet, n04278353: spinet,
    n04330998: Stradavarius, n04376400: synthesizer, n04382334: tabor, n04387201: tambour, n04387400: tambourine,
    n04410086: tenor drum, n04410365: tenoroon, n04419642: theremin, n04436542: timbrel, n04480853: triangle,
    n04506289: uke, n04532831: vibraphone, n04536335: viola, n04536465: viola da braccio, n04536595: viola
      da gamba, n04536765: viola d'amore, n04537436: virginal, n04542474: vox angelica, n04542595: vox
      humana, n04579667: whistle, n04614844: zill}
primate:
  seen: {n02480495: orangutan, n02483362: gibbon, n02483708: siamang, n02486261: patas, n02489166: proboscis
      monkey, n02492035: capuchin, n02492660: howler monkey, n02493509: titi, n02493793: spider monkey,
    n02494079: squirrel monkey, n02497673: Madagascar cat, n02500267: indri}
  unseen: {n02470238: simian, n02470709: anthropoid, n02472987: world, n02473554: Pithecanthropus,
    n02473720: Java man, n02473857: Peking man, n02473983: Sinanthropus, n02474110: Homo soloensis,
    n02474282: Javanthropus, n02474605: Homo habilis, n02475078: Neandertal man, n02475358: Cro-magnon,
    n02475669: Homo sapiens sapiens, n02476567: Australopithecus afarensis, n02476870: Australopithecus
      africanus, n02477028: Australopithecus boisei, n02477187: Zinjanthropus, n02477329: Australopithecus
      robustus, n02477516: Paranthropus, n02477782: Sivapithecus, n02478239: rudapithecus, n02478875: proconsul,
    n02479332: Aegyptopithecus, n02481103: western lowland gorilla, n02481235: eastern lowland gorilla,
    n02481366: mountain gorilla, n02481500: silverback, n02482060: western chimpanzee, n02482286: eastern
      chimpanzee, n02482474: central chimpanzee, n02482650: pygmy chimpanzee, n02485225: talapoin,
    n02485371: grivet, n02485536: vervet, n02485688: green monkey, n02485988: mangabey, n02486657: chacma,
    n02486908: mandrill, n02487079: drill, n02487547: rhesus, n02487675: bonnet macaque, n02487847: Barbary
      ape, n02488003: crab-eating macaque, n02488415: entellus, n02488894: guereza, n02490597: true
      marmoset, n02490811: pygmy marmoset, n02491329: silky tamarin, n02491474: pinche, n02492356: douroucouli,
    n02492948: saki, n02493224: uakari, n02494383: woolly monkey, n02496052: prosimian, n02498153: aye-aye,
    n02498743: slender loris, n02499022: slow loris, n02499316: potto, n02499568: angwantibo, n02499808: galago,
    n02500596: woolly indris, n02501923: Tarsius syrichta, n02502006: Tarsius glis, n10528148: Rhodesian
      man}
reptile:
  seen: {n01664065: loggerhead, n01665541: leatherback turtle, n01675722: banded gecko, n01677366: common
      iguana, n01682714: American chameleon, n01687978: agama, n01688243: frilled lizard, n01689811: alligator
      lizard, n01692333: Gila monster, n01693334: green lizard, n01694178: African chameleon, n01695060: Komodo
      dragon, n01697457: African crocodile, n01698640: American alligator, n01704323: triceratops,
    n01728572: thunder snake, n01728920: ringneck snake, n01729322: hognose snake, n01739381: vine
      snake, n01740131: night snake, n01742172: boa constrictor, n01744401: rock python, n01748264: Indian
      cobra, n01749939: green mamba, n01751748: sea snake, n01753488: horned viper, n01755581: diamondback,
    n01756291: sidewinder}
  unseen: {n01662060: Diapsida, n01663782: green turtle, n01664492: Atlantic ridley, n01664674: Pacific
      ridley, n01664990: hawksbill turtle, n01666228: common snapping turtle, n01666585: alligator
      snapping turtle, n01667432: musk turtle, n01668091: diamondback terrapin, n01668436: red-bellied
      terrapin, n01668665: slider, n01668892: cooter, n01669372: Western box turtle, n01669654: painted
      turtle, n01670535: European tortoise, n01670802: giant tortoise, n01671125: gopher tortoise,
    n01671479: desert tortoise, n01671705: Texas tortoise, n01672432: spiny softshell, n01672611: smooth
      softshell, n01673282: tuatara, n01675352: flying gecko, n01677747: marine iguana, n01678043: desert
      iguana, n01678343: chuckwalla, n01678657: zebra-tailed lizard, n01679005: fringe-toed lizard,
    n01679307: earless lizard, n01679626: collared lizard, n01679962: leopard lizard, n01680655: western
      fence lizard, n01680813: eastern fence lizard, n01680983: sagebrush lizard, n01681328: side-blotched
      lizard, n01681653: tree lizard, n01682172: Texas horned lizard, n01682435: basilisk, n01683201: worm
      lizard, n01683558: night lizard, n01684578: western skink, n01684741: mountain skink, n01686044: racerunner,
    n01686220: plateau striped whiptail, n01686403: Chihuahuan spotted whiptail, n01686609: western
      whiptail, n01686808: checkered whiptail, n01687128: teju, n01687290: caiman lizard, n01689081: mountain
      devil, n01690149: blindworm, n01690466: glass lizard, n01691217: legless lizard, n01691652: Lanthanotus
      borneensis, n01692523: beaded lizard, n01693175: sand lizard, n01694311: horned chameleon, n01694955: African
      monitor, n01697611: Asian crocodile, n01697749: Morlett's crocodile, n01697978: false gavial,
    n01698782: Chinese alligator, n01699254: spectacled caiman, n01699675: gavial, n01701859: stegosaur,
    n01702479: Edmontonia, n01703161: pachycephalosaur, n01704103: protoceratops, n01704626: styracosaur,
    n01705010: psittacosaur, n01705591: ornithopod, n01707294: trachodon, n01709484: apatosaur, n01709876: barosaur,
    n01710177: diplodocus, n01711160: argentinosaur, n01713170: coelophysis, n01713764: tyrannosaur,
    n01714231: allosaur, n01715888: ornithomimid, n01717229: oviraptorid, n01717467: velociraptor,
    n01718096: deinonychus, n01718414: utahraptor, n01721174: dicynodont, n01721898: pelycosaur, n01722670: dimetrodon,
    n01723579: pterodactyl, n01724840: ichthyosaurus, n01725086: stenopterygius, n01725713: plesiosaur,
    n01726203: nothosaur, n01728266: hoop snake, n01729672: leaf-nosed snake, n01730185: smooth green
      snake, n01730307: rough green snake, n01730563: green snake, n01731137: blue racer, n01731277: horseshoe
      whipsnake, n01731764: coachwhip, n01731941: California whipsnake, n01732093: Sonoran whipsnake,
    n01732614: corn snake, n01732789: black rat snake, n01732989: chicken snake, n01733214: Indian
      rat snake, n01733466: glossy snake, n01733957: gopher snake, n01734104: pine snake, n01734637: common
      kingsnake, n01734808: milk snake, n01735439: common garter snake, n01735577: ribbon snake, n01735728: Western
      ribbon snake, n01736032: lined snake, n01736375: ground snake, n01736796: eastern ground snake,
    n01737472: common water snake, n01737728: water moccasin, n01738065: viperine grass snake, n01738306: red-bellied
      snake, n01738731: banded sand snake, n01739094: black-headed snake, n01739871: Sonoran lyre
      snake, n01740885: western blind snake, n01741442: eastern indigo snake, n01742447: rubber boa,
    n01742821: rosy boa, n01743086: anaconda, n01743936: carpet snake, n01744100: reticulated python,
    n01744270: Indian python, n01744555: amethystine python, n01745902: eastern coral snake, n01746191: western
      coral snake, n01746952: African coral snake, n01747285: Australian coral snake, n01747589: copperhead,
    n01748389: asp, n01748686: black-necked cobra, n01748906: hamadryad, n01749244: ringhals, n01750167: death
      adder, n01750437: tiger snake, n01750743: Australian blacksnake, n01751215: banded krait, n01751472: taipan,
    n01752585: adder, n01752736: asp, n01753032: puff adder, n01753180: gaboon viper, n01754370: copperhead,
    n01754533: water moccasin, n01755952: canebrake rattlesnake, n01756089: prairie rattlesnake, n01756508: Western
      diamondback, n01756733: rock rattlesnake, n01756916: tiger rattlesnake, n01757115: Mojave rattlesnake,
    n01757343: speckled rattlesnake, n01757677: massasauga, n01757901: ground rattler, n01758141: fer-de-lance}
utensil:
  seen: {n02939185: caldron, n03133878: Crock Pot, n04270147: spatula, n04398044: teapot, n04596742: wok}
  unseen: {n02684248: agateware, n02805283: baster, n02850732: blender, n02869155: bone china, n02999138: chafing
      dish, n03012499: cheese cutter, n03047799: cloisonne, n03064250: coffee urn, n03101517: cookie
      cutter, n03101796: cookie sheet, n03104512: copperware, n03125588: crackle, n03173270: delft,
    n03216562: dixie, n03226254: double boiler, n03242390: dripping pan, n03242506: drip pot, n03259401: Dutch
      oven, n03266371: eggbeater, n03271765: electric frying pan, n03272940: electric mixer, n03317788: faience,
    n03352961: fish slice, n03403643: funnel, n03453231: graniteware, n03454885: grater, n03458422: grid,
    n03459328: griddle, n03621377: kitchenware, n03698226: lusterware, n03713436: majolica, n03724417: masher,
    n03767966: mincer, n03846677: omelet pan, n03881305: pancake turner, n03900301: patty-pan, n03915118: percolator,
    n03972372: poacher, n03983712: popper, n03992975: pottle, n04059516: reamer, n04088441: ricer,
    n04097760: roaster, n04103206: rolling pin, n04132985: samovar, n04139140: saucepot, n04175039: server,
    n04229959: skimmer, n04275283: spider, n04282992: Spode, n04309548: steamer, n04317325: stewing
      pan, n04324297: stockpot, n04326676: stoneware, n04396902: tea ball, n04397768: teakettle, n04399158: tea
      urn, n04414101: terra cotta, n04414319: terra sigillata, n04570214: Wedgwood, n04578934: whisk}
vegetable:
  seen: {n07711569: mashed potato, n07714990: broccoli, n07715103: cauliflower, n07716358: zucchini,
    n07716906: spaghetti squash, n07717410: acorn squash, n07717556: butternut squash, n07718747: artichoke,
    n07720875: bell pepper, n07730033: cardoon, n07734744: mushroom}
  unseen: {n07708124: julienne, n07708398: raw vegetable, n07709046: pulse, n07709172: potherb, n07709701: chop-suey
      greens, n07711080: french fries, n07711232: home fries, n07711371: jacket potato, n07711799: Uruguay
      potato, n07711907: yam, n07712267: yam, n07713074: eggplant, n07713267: pieplant, n07713763: mustard,
    n07714188: collards, n07714287: Chinese cabbage, n07714448: bok choy, n07714802: red cabbage,
    n07714895: savoy cabbage, n07715221: brussels sprouts, n07715407: broccoli rabe, n07716203: crookneck,
    n07716504: marrow, n07716649: cocozelle, n07716750: pattypan squash, n07717714: hubbard squash,
    n07718068: buttercup squash, n07718195: cushaw, n07718329: winter crookneck squash, n07718671: gherkin,
    n07718920: artichoke heart, n07719058: Jerusalem artichoke, n07719213: asparagus, n07719330: bamboo
      shoot, n07719616: bean sprout, n07719756: alfalfa sprout, n07719980: beet green, n07720084: sugar
      beet, n07720185: mangel-wurzel, n07720277: chard, n07721018: green pepper, n07721118: globe
      pepper, n07721195: pimento, n07721833: chipotle, n07721942: cayenne, n07722052: tabasco, n07722390: Bermuda
      onion, n07722485: green onion, n07722666: Vidalia onion, n07722888: purple onion, n07723039: leek,
    n07723177: shallot, n07723968: buttercrunch, n07724078: Bibb lettuce, n07724173: Boston lettuce,
    n07724269: crisphead lettuce, n07724492: cos, n07724654: leaf lettuce, n07724819: celtuce, n07725158: goa
      bean, n07725255: lentil, n07725663: marrowfat pea, n07725789: snow pea, n07725888: sugar snap
      pea, n07726009: split-pea, n07726095: chickpea, n07726230: cajan pea, n07726386: field pea,
    n07726672: black-eyed pea, n07727048: kidney bean, n07727140: navy bean, n07727252: pinto bean,
    n07727377: frijole, n07727458: black bean, n07727741: flageolet, n07728053: snap bean, n07728181: string
      bean, n07728284: Kentucky wonder, n07728391: scarlet runner, n07728585: haricot vert, n07728708: wax
      bean, n07729142: Fordhooks, n07729225: sieva bean, n07729384: fava bean, n07729828: green soybean,
    n07729926: field soybean, n07730207: carrot, n07730562: pascal celery, n07730708: celeriac, n07731006: radicchio,
    n07731767: Belgian endive, n07732904: watercress, n07733005: garden cress, n07733124: winter cress,
    n07733217: dandelion green, n07733394: gumbo, n07733567: kohlrabi, n07733712: lamb's-quarter,
    n07733847: wild spinach, n07734183: beefsteak tomato, n07734417: plum tomato, n07734555: tomatillo,
    n07735179: oyster plant, n07735294: scorzonera, n07735404: parsnip, n07735510: pumpkin, n07735687: radish,
    n07735981: white turnip, n07736087: rutabaga, n07736256: turnip greens, n07736371: sorrel, n07736527: French
      sorrel, n07736692: spinach, n07736813: taro, n07736971: truffle, n07768423: plantain, n07817871: fennel,
    n07820036: salad burnet}
vehicle:
  seen: {n02797295: barrow, n02835271: bicycle-built-for-two, n03100240: convertible, n03272562: electric
      locomotive, n03384352: forklift, n03417042: garbage truck, n03444034: go-kart, n03445924: golfcart,
    n03478589: half track, n03594945: jeep, n03599486: jinrikisha, n03770679: minivan, n03776460: mobile
      home, n03777568: Model T, n03785016: moped, n03791053: motor scooter, n03792782: mountain bike,
    n03868242: oxcart, n03930630: pickup, n03977966: police van, n04204347: shopping cart, n04252225: snowplow,
    n04285008: sports car, n04310018: steam locomotive, n04461696: tow truck, n04467665: trailer truck,
    n04509417: unicycle}
  unseen: {n02712643: angledozer, n02729222: applecart, n02739889: armored car, n02740061: armored
      car, n02740300: armored personnel carrier, n02749292: assault gun, n02775039: baggage car, n02787120: bandwagon,
    n02794474: barouche, n02804515: bassinet, n02831335: berlin, n02854630: bloodmobile, n02869563: boneshaker,
    n02871314: bookmobile, n02907296: brougham, n02909706: buckboard, n02912557: buggy, n02931013: cab,
    n02932523: cabin car, n02946509: camper trailer, n02966068: caroche, n02983507: Caterpillar, n02986066: cattle
      car, n03002555: chaise, n03009111: chariot, n03009269: chariot, n03025165: choo-choo, n03027505: chuck
      wagon, n03037590: clarence, n03053976: club car, n03056097: coal car, n03079136: compact, n03119396: coupe,
    n03122295: covered wagon, n03173929: delivery truck, n03193260: diesel-electric locomotive, n03193423: diesel-hydraulic
      locomotive, n03200357: dining car, n03217739: dogcart, n03235979: dray, n03247351: droshky,
    n03256166: dump truck, n03256788: dune buggy, n03268790: electric, n03342961: finisher, n03360731: flatcar,
    n03389761: four-wheel drive, n03389889: four-wheeler, n03404012: funny wagon, n03421669: gas guzzler,
    n03435991: gharry, n03436656: gig, n03465320: guard's van, n03472937: gypsy cab, n03483971: handcar,
    n03490119: hand truck, n03492087: hansom, n03493219: hardtop, n03498781: hatchback, n03506880: hearse,
    n03538300: horsecar, n03539103: horseless carriage, n03543394: hot rod, n03585778: iron horse,
    n03594010: jaunting car, n03632852: ladder truck, n03638014: landau, n03648431: laundry cart,
    n03648667: laundry truck, n03669245: limber, n03680512: loaner, n03690473: lorry, n03710294: mail
      car, n03764822: milk float, n03765467: milk wagon, n03770085: minicar, n03828020: nonsmoker,
    n03853924: ordinary, n03870105: pace car, n03881534: panda car, n03884639: pantechnicon, n03886053: panzer,
    n03897634: pastry cart, n03904433: pedicab, n03919096: personnel carrier, n03939565: pilot engine,
    n03981924: pony cart, n03989199: post chaise, n04020912: Pullman, n04026813: push-bike, n04062807: reconnaissance
      vehicle, n04070964: refrigerator car, n04097373: roadster, n04103364: rolling stock, n04126066: safety
      bicycle, n04149374: scooter, n04166281: sedan, n04201733: shooting brake, n04211219: shunter,
    n04225987: skateboard, n04229007: skidder, n04236001: sleeping car, n04246855: smoker, n04250599: Sno-cat,
    n04285965: sport utility, n04297098: stagecoach, n04302863: stanhope, n04302988: Stanley Steamer,
    n04322692: stockcar, n04322801: stock car, n04347119: subcompact, n04353573: sulky, n04365112: surrey,
    n04368695: swamp buggy, n04373428: switch engine, n04389521: tank car, n04389718: tank destroyer,
    n04389854: tank engine, n04397027: tea cart, n04409279: tender, n04459122: touring car, n04465358: traction
      engine, n04465666: tractor, n04466871: trail bike, n04474035: transporter, n04486616: troika,
    n04497249: tumbrel, n04516354: used-car, n04520382: van, n04524716: velocipede, n04543509: wagon,
    n04543924: wain, n04560502: watering cart, n04563020: water wagon, n04566561: weapons carrier,
    n04571800: welcome wagon}
