"""What a designation such as "6206-2RSH/C3" states, in each maker's codes."""

import re
from itertools import combinations
from typing import NamedTuple

# Each pattern matches the code for one side and for both. No code means two things, except DD.
_SEAL_CODES = {
    "non_contact": (
        "2?ZR?|ZZ|2?RZ"  # SKF and generic
        "|2?BRS|2?RSD"  # FAG
        "|ZZ?S|VV|V"  # NSK
        "|LL?[BF]|2?RU"  # NTN, Koyo
        "|ZZ?E|2?NKE9?|KDD?"  # Nachi, Timken
    ),
    "light_contact": "2?RSL|2?RST|DD?W|LL?H|2?RD",  # SKF, NSK, NTN, Koyo
    "contact": (
        "2?RS(?:H2?|[12])?"  # SKF and generic
        "|2?RSR|2?HRS|2?ELS"  # FAG
        "|DD?U|DD|LL?UA?|2?RK"  # NSK, NTN, Koyo
        "|2?NSE9?|2?NSL|N?PP|KRR|EE"  # Nachi, Timken, SNR
    ),
}
_OTHER_CODES = {
    "design": "EC[PJM]?|BE(?:CB|G[ABC]|C[AC])?[PJMY]?|XL|E[ATW]2?X?|BW?G|BE?A|NR|N[12]|X[12]|E2",
    "cage": "TN[9GH]?|TV[HP]?2?|T[12]X?|T85|TYN|TBH?|M[1ABLPR]A?|PHA?|J[1PR]\\d?|FG|FY|G15|L1",
    "clearance": "(?:C|P[0-6])[2-5][HLP]?|JEM",  # P63 is P6 with C3, and SKF's JEM is C3
    "normal clearance": "C[0MN]",
    "precision": "P[02456][AX]?|ABEC[13579]|QE?\\d|Z[1-4]|V[1-4]|EMQ|G[A-C]|U[ALOM]",
    "heat treatment or variant": "S[0-3N]|V[A-Z]\\d{3,4}|J20[A-C]+|HC5",
    "grease": (
        "L?[HMV]T\\d*|LT\\d*|WT|G[FJ][JN]|GE2|GWF|W64F?|L\\d{2,3}|SRL?"  # SKF, FAG, NTN, Koyo
        "|(?:AS2|AV2|NS7|EA\\d|ENS|PS2|B32)[SML]?|[2-5](?:AS|[ACEK])"  # NSK, NTN
    ),
    "maker": "SKF|FAG|INA|NSK|NTN|KOYO|JTEKT|NACHI|TIMKEN|FAFNIR|SNR",
}
_CODES = _OTHER_CODES | _SEAL_CODES
# A letter alone is a design, cage or noise code only at either end; otherwise any text would parse.
_FIRST_LETTERS, _LAST_LETTERS = [*"ABCEFJKMNWY"], [*"EJKMNWY"]
_MAX_WORD_LENGTH = 30


class Designation(NamedTuple):
    prefix: str
    number: str
    suffix: str
    codes: dict[str, list[str]]  # by meaning, with those that are not understood as "unknown"

    @property
    def seals(self) -> str | None:
        """The type of its seal with the most friction, if it names any."""
        return next((kind for kind in reversed(_SEAL_CODES) if kind in self.codes), None)

    @property
    def seal_count(self) -> int:
        """Of that type. A code for both sides starts with 2 or doubles a letter."""
        codes = self.codes.get(self.seals or "", [])
        return 1 if len(codes) == 1 and not re.search(r"^2|([A-Z])\1", codes[0]) else 2

    @property
    def clearance(self) -> str:
        code = self.codes.get("clearance", ["CN"])[0].replace("JEM", "C3")
        return f"C{code.rstrip('HLP')[-1]}"

    @property
    def notes(self) -> list[str]:
        notes = [
            f"the suffix {code!r} of bearing.designation is not understood, and has no effect."
            for code in self.codes.get("unknown", [])
        ]
        if "DD" in self.codes.get("contact", []) and "NSK" not in self.prefix + self.suffix:
            notes.append(
                "the suffix 'DD' is NSK's contact seal unless bearing.seals is set. For Timken's "
                'shields, set it to "non_contact".'
            )
        return notes


def parse_designation(text: str | None) -> Designation:
    text = (text or "").strip().upper()
    match = re.fullmatch(r"([A-Z -]*?)(NU ?\d{3,4}|\d{4,5}?)(?=\D|$|2[A-Z])(.*)", text)
    prefix, number, suffix = match.groups() if match else ("", "", "")
    codes: dict[str, list[str]] = {}
    for word in re.findall(r"[^\W_]+", suffix):
        for meaning, code in _split_codes(word):
            is_timken_shield = code == "DD" and re.search("TIMKEN|FAFNIR", text)
            codes.setdefault("non_contact" if is_timken_shield else meaning, []).append(code)
    return Designation(prefix.strip(" -"), number.replace(" ", ""), suffix, codes)


def _split_codes(word: str) -> list[tuple[str, str]]:
    """Return the fewest (meaning, code) pairs that spell `word`.

    If none do, all after a clearance code is unknown, or else the whole word: a seal code with
    another letter added may be another seal.
    """
    best: dict[int, list[tuple[str, str]]] = {0: []}  # for each length of the word's start
    for start, end in combinations(range(min(len(word), _MAX_WORD_LENGTH) + 1), 2):
        code = word[start:end]
        meaning = next((name for name, codes in _CODES.items() if re.fullmatch(codes, code)), None)
        if not meaning and code in (
            _FIRST_LETTERS if start == 0 else _LAST_LETTERS * (end == len(word))
        ):
            meaning = "letter"
        if (
            meaning
            and start in best
            and (end not in best or len(best[start]) + 1 <= len(best[end]))
        ):
            best[end] = [*best[start], (meaning, code)]
    if len(word) in best:
        return best[len(word)]
    end = max(n for n, pairs in best.items() if not pairs or "clearance" in pairs[-1][0])
    return [*best[end], ("unknown", word[end:])]
