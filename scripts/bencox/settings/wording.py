"""Words made from a name or a level that the config gives no label."""

import re
import unicodedata

from bencox.labels import label_key

_ABBREVIATIONS = re.compile(
    r"er|pr|her2|ki67|bmi|ecog|psa|npi|tnm|ajcc|figo|ldh|cea|crp|msi|tmb|hpv|cna|cnv|rna|dna"
    r"|id|pam50|tcga|metabric|gse\d+",
    re.IGNORECASE,
)
# Shorter words in capitals are taken for abbreviations, unless they are among these.
_SHORT_WORDS = re.compile(
    "age|sex|size|type|site|race|year|node|male|risk|high|low|none|left|yes|no|not|true"
    "|at|of|in|to|and|or",
    re.IGNORECASE,
)


def capitalised(text: str) -> str:
    """For a heading or the start of a sentence. "mRNA", "p53" and a Greek letter stay as typed."""
    word = re.match(r"\w*", text)[0]  # type: ignore[index]
    if word.isalpha() and word.islower() and unicodedata.name(word[0]).startswith("LATIN"):
        return text[0].upper() + text[1:]
    return text


def _word(word: str) -> str:
    if _ABBREVIATIONS.fullmatch(word):
        return word.upper()
    if word.casefold() == "cox":
        return "Cox"
    shouted = word.isalpha() and word.isupper() and (len(word) > 4 or _SHORT_WORDS.fullmatch(word))
    return word.lower() if shouted else word


def name_in_words(name: str) -> str:
    """As in "hormone therapy" and "ER status", from hormone_therapy and ER_STATUS."""
    return " ".join(map(_word, name.replace("_", " ").split())) or name


def level_in_words(level: str) -> str:
    """As in "2" from 2.0, and "yes" from YES or TRUE."""
    key = label_key(level)
    if re.fullmatch(r"[+-]?\d+|yes|no|positive|negative", key):
        return key
    words = re.sub(r"^\d+: ?(?=[^\d\s])", "", level).replace("_", " ").split()
    return " ".join(_word(word) if word.isupper() else word for word in words) or level
