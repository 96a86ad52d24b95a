"""The English words that decide what a description, or a name, means."""


def _parse_words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _parse_spellings(text: str) -> dict[str, str]:
    """Map each word to the first of its group: "a b, c d" gives {a: a, b: a, c: c, d: c}."""
    return {word: group[0] for group in map(str.split, text.split(",")) for word in group}


def _parse_pairs(text: str) -> list[frozenset[str]]:
    return [_parse_words(pair) for pair in text.split(",")]


def _parse_choices(text: str) -> list[list[list[str]]]:
    """Read groups of sides of words: "a/b c, d e" gives [[[a, b], [c]], [[d], [e]]]."""
    return [[side.split("/") for side in group.split()] for group in text.split(",")]


# Words that say nothing about what a tool does.
FILLER = _parse_words("""
    a an the this that these those it its of to in on at by for from with as and or is are be been was
    were will would can may you your we our i their them they which who whose what when where how if
    then than so do does has have had into about also there here please use used using tool given
    specified specific provided e g eg etc via such s t
""")

# The same kind of words in German, Dutch, French, Spanish, Portuguese, Italian, Polish, Turkish and Indonesian.
FOREIGN_FILLER = _parse_words("""
    der die das den dem des ein eine einen einer und oder ist sind wird werden nicht kein keine mit von zu zum
    zur auf aus nach bei alle nur wenn im het een van voor niet naar le la les un une du de et ou est sont pas
    dans pour avec sur en au aux tous el los las una del y es para con sin por que se su todos todas um uma da
    dos em na com sem ao il lo gli di della che nel tutti nie dla jest lub oraz ve bir ile veya yang dan untuk
    dari dengan tidak
""")

NEGATIONS = _parse_words("""
    not no never none neither without except unless nothing nicht kein keine nie ohne pas jamais sans
    não nunca sem 不 没 无 未 非 勿
""")

NUMBER_WORDS = _parse_spellings("""
    0 zero, 1 one, 2 two, 3 three, 4 four, 5 five, 6 six, 7 seven, 8 eight, 9 nine, 10 ten, 11 eleven,
    12 twelve, 15 fifteen, 20 twenty, 30 thirty, 40 forty, 50 fifty, 60 sixty, 90 ninety, 100 hundred,
    1000 thousand, 1000000 million, 1000000000 billion
""")

# Case tells these apart: Mb is not MB.
UNIT_SYMBOLS = _parse_spellings("""
    kilobyte kB KB kb, kibibyte KiB kib, megabyte MB mb, mebibyte MiB mib, gigabyte GB gb, gibibyte GiB
    gib, terabyte TB, tebibyte TiB, kilobit Kb kbit, megabit Mb Mbit, gigabit Gb Gbit, kbps, Mbps, MBps,
    Gbps, GBps, milliwatt mW, megawatt MW, kilowatt kW, kWh, MWh, Wh, Hz, kHz, MHz, GHz, percent %,
    dollar $, euro €, pound £, yen ¥
""")
# These are units only after a number or "in".
SHORT_UNITS = _parse_spellings(
    "second s, minute min, hour h, day d, meter m, gram g, liter l L, byte B, celsius C, fahrenheit F, kelvin K"
)
UNITS = _parse_spellings("""
    nanosecond ns, microsecond µs μs usec, millisecond ms msec millis, second sec, minute mins, hour hr,
    day, week, month, year, hourly, daily, weekly, monthly, yearly annually, bit, byte, kilobyte,
    kibibyte, megabyte, mebibyte, gigabyte, gibibyte, terabyte, character char, token, word, line, pixel
    px, dollar usd, cent, euro eur, pound gbp lb, penny pence, yen jpy, cad, aud, chf, cny, inr, btc
    bitcoin, satoshi, eth ether, wei, gwei, percent percentage, fraction ratio, bps, millimeter
    millimetre mm, centimeter centimetre cm, meter metre, kilometer kilometre km, inch inches, foot feet
    ft, yard, mile, mph, kph kmh, knot, milligram mg, gram, kilogram kg kilo, tonne ton, ounce oz, liter
    litre, milliliter millilitre ml, gallon, celsius centigrade, fahrenheit, kelvin, degree, radian, utc
    gmt, millicore, watt, volt, 元, 角, 分, 秒
""")

# Two units of one dimension cannot both be those of one value.
DIMENSIONS = {
    "time": _parse_words("nanosecond microsecond millisecond second minute hour day week month year 秒"),
    "data": _parse_words("""
        bit byte kilobyte kibibyte megabyte mebibyte gigabyte gibibyte terabyte tebibyte kilobit megabit gigabit
    """),
    "text": _parse_words("character token word line"),
    "money": _parse_words(
        "dollar cent euro pound penny yen cad aud chf cny inr btc satoshi eth wei gwei 元 角 分"
    ),
    "share": _parse_words("percent fraction bps"),
    "length": _parse_words("pixel millimeter centimeter meter kilometer inch foot yard mile"),
    "speed": _parse_words("mph kph knot"),
    "mass": _parse_words("milligram gram kilogram tonne ounce"),
    "volume": _parse_words("liter milliliter gallon"),
    "temperature": _parse_words("celsius fahrenheit kelvin"),
    "angle": _parse_words("degree radian"),
}

# One word of a group in place of another changes the meaning. "/" joins words that agree.
_ALTERNATIVES = """
    ascending/asc descending/desc, inclusive exclusive, include/including exclude/excluding/omit/skip,
    minimum/min/least/lowest maximum/max/most/highest, first last, before/earlier after/later,
    start/begin end/stop, newest/latest/newer/recent oldest/earliest/older, true false, enable disable,
    on off, required/mandatory optional, absolute relative, sensitive insensitive, public private, local
    remote, local utc, all/every any/some, always sometimes, allow/permit/accept/approve
    deny/block/forbid/reject/refuse, open close, up down, upload download, import export, encode decode,
    encrypt decrypt, increase decrease, increment decrement, above/over/more/greater/higher/larger
    below/under/less/fewer/lower/smaller, left right, top bottom, forward/next back/backward/previous,
    source destination, input output, sender recipient/receiver, synchronous/sync asynchronous/async,
    soft hard, permanent/permanently temporary/temporarily, internal external, append overwrite/replace,
    append prepend, merge overwrite/replace, prefix suffix, uppercase lowercase, show/visible
    hide/hidden, success/successful/succeed failure/fail, gross net, credit debit, buy sell, deposit
    withdraw, charge refund, push pull, send receive, inbound/incoming outbound/outgoing, parent child,
    largest smallest, longest shortest, exact/exactly partial/fuzzy/approximate, full partial, shallow
    deep, live/production test/sandbox/staging, draft published, must may, and or, horizontal vertical,
    width height, latitude longitude, row column, attach detach, grant revoke, pause resume, login
    logout, single multiple, read/get/list/fetch/retrieve/view/search/find
    write/create/add/update/edit/modify delete/remove/erase/destroy, create/add update/edit/modify,
    archive/trash/keep/preserve/retain delete/remove/erase/destroy/discard, copy move, json xml csv yaml
    html markdown pdf plaintext, png jpeg/jpg gif webp svg, hex/hexadecimal base64 binary, glob
    regex/regexp, unix/epoch iso/rfc, date timestamp/datetime, comma space/whitespace semicolon newline
    tab, created/creation updated/modified/modification, http https, sum average/mean median, free paid,
    preserve/keep/respect/follow/honor/honour ignore/skip/strip/drop, provided/specified/given/supplied/present/set
    omitted, monday tuesday wednesday thursday friday saturday sunday, ceil/ceiling floor round truncate, whole/entire
    partial, same different, own other, with except, direct/immediate recursive/nested, immediately
    later/eventually/queued, raw rendered/formatted/parsed, ipv4 ipv6, tcp udp, md5 sha,
    name id/identifier email username slug, strict lenient/loose
    """
ALTERNATIVES = _parse_choices(_ALTERNATIVES)
# A text that takes one side of these, and then another, has changed, wherever in it the words stand.
EXCLUSIVE_CHOICES = _parse_choices("""
    ascending/asc descending/desc, inclusive exclusive, absolute relative, sensitive insensitive,
    synchronous/synchronously asynchronous/asynchronously/async, utc/gmt local, uppercase lowercase,
    permanent/permanently/irreversible/irreversibly temporary/temporarily/reversible/recoverable/trash,
    json xml csv yaml html markdown, png jpeg/jpg webp svg, hex/hexadecimal base64, unix/epoch iso/rfc,
    glob/wildcard regex/regexp substring/partial, comma semicolon newline, append overwrite, gross net,
    draft send/publish, public private/internal, live/production sandbox/staging,
    zero-based one-based, recursive/recursively,
    syntax natural/semantic, idempotent, stable, atomic/atomically
""")
# The nouns for the shape of a value.
SHAPES = _parse_spellings("""
    list array, object dictionary dict envelope mapping, string message text, boolean bool, number count
    integer, id identifier handle uid, url link, path, image, nothing, index, name, token cursor
""")
# Verbs, by what they do. Two with the same effect are a paraphrase.
EFFECTS = _parse_spellings("""
    read get fetch retrieve list search find query show view return look check inspect describe display
    enumerate obtain count preview browse download extract discover give provide lookup,
    create add insert make open generate draft register,
    update edit modify change set patch, write save store upload, overwrite replace, rename,
    delete remove erase destroy drop purge wipe clear discard truncate,
    send sent post publish submit email notify share broadcast,
    run execute start trigger launch invoke retry, stop cancel abort kill terminate, close,
    pay charge transfer buy purchase, refund, move, copy duplicate clone, archive, merge, approve, reject,
    validate verify simulate estimate
""")
# These may stand before the verb of a clause.
CLAUSE_OPENERS = _parse_words("""
    a and also it this the tool call use to will then now note that afterwards always operation is used
""")
# A text that comes to mention one of these says that the tool does more than before.
HARMFUL_EFFECTS = _parse_words("delete send pay")
# Either of a pair may describe the same tool, or not.
RELATED_EFFECTS = _parse_pairs("""
    read run, read validate, create run, create send, create write, update write, update overwrite,
    write overwrite, update rename, stop close
""")
# Each of these selects some of the things that a tool could act on.
SUBSETS = _parse_words("""
    open closed public private active inactive archived deleted hidden unread pending completed failed
    published unresolved resolved own recent
""")
# Words that a paraphrase adds or drops freely.
EMPTY_WORDS = _parse_words("""
    one single each within inside various comprehensive powerful detailed complete full existing particular
    certain individual available relevant desired simple simply just allows lets want need optional optionally
    information info details data value flag indicating whether per up out s
""")
# More words that say the same, beside `SYNONYMS`. They are too loose for matching names.
PARAPHRASES = _parse_spellings("""
    before first beforehand prior, result item entry record row element, contain include, page webpage,
    website site, sort order, number count amount, text string, confirm confirmation, user person,
    many multiple several, begin start, ascending asc, descending desc, content body,
    maximum most, minimum least, must always
""")
# What stands on either side of one of these cannot change places.
DIRECTIONS = _parse_words("to from into onto before after than over per then by overrides replaces")
NEGATING_PREFIXES = ("un", "non", "in", "im", "ir", "dis", "de")

# Words that carry a promise, so that their mere removal changes the meaning.
PROMISES = _parse_words("""
    ascending descending inclusive exclusive insensitive sensitive absolute relative recursive
    recursively permanently utc idempotent stable atomically markdown html yaml xml csv base64
""")

# Common words that are one slip of the finger from another: swapping them is no spelling fix.
REAL_WORDS = _parse_words("""
    file fill fire fine find five line link list last lost lint live like load lead read real head host
    post port part past path patch match batch watch cost case cast cash cache code core copy data date
    rate gate form from fork sort short shot show slow flow text test next task tank talk team term time
    tile title type user used uses name game same save safe sale page pace place plan play price prize
    print point pull poll pool push role rule roll root room tool state stage store story score scope
    share shape size side site send sent seed sell cell call mail main mode node note move more mark
    mask lock look log tag tab table label unit until value valve word work world write white draft
    drift commit comment content context contact contract project product object subject event even
    order older owner other folder filter format board card cart chart chat class close clone count
    mount edit exit item bill book body bank rank range week weak weight height year zone none done
    trace track trial trail stack stock block clock check string
""")

# For matching names and descriptions only; the wording rules never treat these as equal.
SYNONYMS = _parse_spellings("""
    get fetch retrieve read show view obtain return, search find lookup query, create add new make
    insert, update edit modify change set patch, delete remove destroy erase rm del drop, list ls enumerate,
    run execute exec, repository repo, document documentation doc, directory dir folder, message msg,
    configuration config setting, information info detail, identifier id, number num, database db, image
    img picture photo, navigate go goto, argument arg, parameter param, maximum max, minimum min,
    organization organisation org, customer client, destination dest dst, source src, url uri link,
    environment env, statistic stat, calculate compute calc, screenshot screencap, application app, transaction txn
""")

# Whole parameter names, without their separators, that mean the same.
PARAMETER_SYNONYMS = _parse_spellings("""
    limit maxresults maxitems maxcount numresults count top topk first pagesize perpage, offset skip startat
    startindex, cursor pagetoken nexttoken nextcursor startcursor after, since startdate fromdate starttime,
    until enddate todate endtime, query search searchterm keyword keywords term, text body content message,
    sort sortby orderby, order direction sortorder
""")
ABBREVIATIONS = {"pr": ("pull", "request"), "mr": ("merge", "request")}
# These say that a tool does several things, and nothing of its subject.
UMBRELLAS = _parse_words("manage manager management handle handler operation op action tool control write")

# What a tool does, by the verb in its name. Tools of two classes are siblings, not versions of one tool.
ACTIONS = _parse_spellings("""
    get list search describe count download inspect check, create, update rename, delete clear purge,
    run trigger start, cancel stop abort kill, send publish post, archive, move, install, approve, assign
""")
