"""Words that hold a sentence together, but say little of its subject."""

_ENGLISH = (
    # articles and determiners
    "a an the this that these those each every either any some all both such other another own same",
    # pronouns
    "i me my mine myself we us our ours ourselves you your yours yourself yourselves he him his himself",
    "she her hers herself it its itself they them their theirs themselves who whom whose which what",
    # auxiliary verbs, and what is left of their short forms
    "am is are was were be been being have has had having do does did doing",
    "can could may might must shall should will would s d m ll re ve",
    # prepositions
    "about above across after along among around as at before behind below beside between by during for from",
    "in inside into near of off on onto out outside over since through to toward towards under until up upon",
    "down with within",
    # conjunctions and adverbs
    "and or but so yet if because although though while whereas whether unless than when where why how",
    "here there then now also just too very again once thus hence however",
)
# Negations are not among them: "not good" is no praise.
ENGLISH = frozenset(" ".join(_ENGLISH).split())
