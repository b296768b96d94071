"""What search knows of English beyond its stemmer."""

import re

# "may", "will" and "us" are left out, since they are also a month, a name and a country.
_STOP_WORDS = """
    a about above after again against all also am an and any are aren't as at be because been before being below
    between both but by can can't cannot could couldn't did didn't do does doesn't doing don't done down during each
    few for from further had hadn't has hasn't have haven't having he her here hers herself him himself his how i if in
    into is isn't it its itself just me might more most must my myself no nor not of off on once only or other our ours
    ourselves out over same shall she should shouldn't so some such than that the their theirs them themselves then
    there these they this those through to too under until up very was wasn't we were weren't what when where which
    while who whom whose why with won't would wouldn't you your yours yourself yourselves
"""
STOP_WORDS = frozenset(_STOP_WORDS.split())

# With a date, these ask for whatever belongs to that time.
_QUESTION_VERBS = """
    anything ask asked chat discuss discussed everything happen happened happening memories mention mentioned note noted
    notes remember said say show talk talked tell told
"""
QUESTION_VERBS = frozenset(_QUESTION_VERBS.split())

# A stemmer only trims endings, so it cannot tell that "bought" is "buy". Forms that are also common words of another
# meaning ("left", "rose", "bit", "ground") are left out.
_IRREGULAR = """
    arise:arose,arisen awake:awoke,awoken beat:beaten become:became begin:began,begun bend:bent bite:bitten bleed:bled
    blow:blew,blown break:broke,broken breed:bred bring:brought build:built burn:burnt buy:bought catch:caught
    choose:chose,chosen come:came deal:dealt dig:dug draw:drew,drawn dream:dreamt drink:drank,drunk drive:drove,driven
    eat:ate,eaten fall:fell,fallen feed:fed feel:felt fight:fought find:found flee:fled fly:flew,flown
    forbid:forbade,forbidden forget:forgot,forgotten forgive:forgave,forgiven freeze:froze,frozen get:got,gotten
    give:gave,given go:went,gone,goes grow:grew,grown hang:hung hear:heard hide:hid,hidden hold:held keep:kept
    know:knew,known lead:led learn:learnt lend:lent lose:lost make:made mean:meant meet:met overcome:overcame pay:paid
    rebuild:rebuilt rewrite:rewrote,rewritten ride:rode,ridden ring:rang rise:risen run:ran say:said see:saw,seen
    seek:sought sell:sold send:sent shake:shook,shaken shoot:shot show:shown shrink:shrank,shrunk sing:sang,sung
    sink:sank,sunk sit:sat sleep:slept slide:slid speak:spoke,spoken spend:spent spin:spun stand:stood
    steal:stole,stolen stick:stuck strike:struck swear:swore,sworn sweep:swept swim:swam,swum take:took,taken
    teach:taught tear:tore,torn tell:told think:thought throw:threw,thrown undergo:underwent,undergone
    understand:understood wake:woke,woken wear:wore,worn win:won withdraw:withdrew,withdrawn write:wrote,written
    bus:buses child:children foot:feet goose:geese half:halves knife:knives man:men mouse:mice person:people
    shelf:shelves tooth:teeth wife:wives wolf:wolves woman:women
"""
_ENDINGS_OF_SHORT_VERBS = (("y", "ying", "ies", "ied"), ("e", "es", "ed", "ing"))
# The first letter may double the root's last.
_ENDINGS = re.compile(
    r"(?:[eidgmnptl]?(?:e|ed|ing|er|or|ure|ment|al|[ae]n(?:t|ce|cy)|ion|ation|ness|ful|less|y|ies|ist|ic"
    r"|ive|able|age|ery|ity|ship))?s?"
)
_ENDINGS_OF_SHORT_ROOTS = re.compile(r"(?:ment|ness|(?<=y)er|(?<=n)ner|[dgmnpt]?ing|ed)?s?")
_FAMILIES = [entry.replace(":", ",").split(",") for entry in _IRREGULAR.split()]
BASE_FORMS = {form: family[0] for family in _FAMILIES for form in family[1:]}
_FAMILY_OF = {form: family for family in _FAMILIES for form in (family[0] + "s", family[0] + "ing", *family)}


def distant_forms(word: str) -> list[str]:
    """Return the forms of a word that may not begin with the same three letters, as bought for buy or tried for try."""
    forms = _FAMILY_OF.get(word, [])
    if word in BASE_FORMS:
        base = forms[0]
        forms = [*forms, base + "s", base + "ing", base.removesuffix("e") + "ing", base + base[-1] + "ing"]
    for endings in _ENDINGS_OF_SHORT_VERBS:
        if word[2:] in endings and word[1] not in "aeiou":
            return [*forms, *(word[:2] + ending for ending in endings)]
    return forms


def is_derived(word: str, root: int) -> bool:
    """Whether the letters of a word after its first `root` are only endings, as in fail-ure or run-ner."""
    return root >= 3 and bool((_ENDINGS if root > 3 else _ENDINGS_OF_SHORT_ROOTS).fullmatch(word, root))
