"""Function words. They count inside quoted phrases and nowhere else."""

STOP_WORDS = {
    "en": """a about above after again against all also although am among an and another any anyone
        are as at be because been before being below between both but by can cannot could did do
        does doing done during each either else ever for from further had has have having he her
        here hers him his how however i if in into is it its itself may me might more most much
        must my neither no nor not of off on once only onto or other others our ours out over own
        s same shall she should since so some such t than that the their theirs them then there
        these they this those though through thus to too under until up upon us very was we were
        what when where whether which while who whom whose why will with within without would yet
        you your yours""",
    "fr": """à a ai au aux avait avec avez avoir avons c ce ceci cela celle celles celui ces cet
        cette ceux comme comment d dans de des donc dont du elle elles en entre est et étaient
        était être eux il ils j je l la le les leur leurs lui m ma mais me même mes moi mon n ne ni
        nos notre nous on ont ou où par pas plus pour pourquoi qu quand que quel quelle quelles
        quels qui quoi s sa sans se ses si soit sommes son sont suis sur t ta te tes toi ton tous
        tout toute toutes très tu un une vos votre vous y""",
    "de": """aber alle als am an auch auf aus bei bin bis da das dass dem den denn der des die dies
        diese diesem diesen dieser dieses doch du durch ein eine einem einen einer eines er es für
        hat hatte haben ich ihm ihn ihr ihre ihrem ihren ihrer im in ist kann mich mir mit nach
        nicht noch nur ob oder sein seine seinem seinen seiner sich sie sind so über um und uns
        unter vom von vor war waren warum was welche welcher wenn wer werden wie wir wird wo wurde
        zu zum zur""",
    "es": """a al como cómo con cual cuál cuando de del donde dónde e el él ella ellas ellos en
        entre era es esa ese eso esta está están estas este esto estos fue ha han hay la las le les
        lo los más me mi muy ni no nos o para pero por porque que qué quien se ser si sin sobre son
        su sus también te tu un una unas uno unos y ya yo""",
    "it": """a ad ai al all alla alle anche che chi ci come con cui d da dal dall dalla degli dei
        del dell della delle di dove e è ed era gli ha hanno i il in io l la le lo ma mi ne nei nel
        nell nella non o per perché più quale quando questa questo se si sono su sua sul sulla suo
        tra un una uno""",
    "pt": """a à ao aos as às com como da das de do dos e é ela elas ele eles em entre era essa
        esse esta está este eu foi há isso já mais mas me na não nas no nos o onde os ou para pela
        pelo por qual quando que quem são se sem ser seu sobre sua também um uma""",
    "nl": """aan al als bij dan dat de deze die dit door een en er had hebben heeft het hij hoe hun
        ik in is je maar me met naar niet nog of om ook op over te tot uit van voor waar was wat we
        welke werd wie wij worden wordt ze zich zij zijn zo""",
}
