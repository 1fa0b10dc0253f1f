"""The files that the pages tell a reader to bring. All are made up, and model-written.

A page gets each sample whose name is in one of its blocks.
"""

import json
import random
from pathlib import Path

import pandas as pd

TOPICS = {
    "504": "welfare pensions hospitals care benefits nurses",
    "701": "unions wages workers strikes shifts pay",
    "401": "markets enterprise competition profit owners trade",
    "414": "deficit debt savings prudence budget thrift",
    "605": "police courts prisons crime patrols sentences",
    "501": "forests rivers climate wildlife soil bees",
    "107": "treaties allies aid neighbours summits envoys",
    "202": "elections councils ballots voters petitions debates",
    "303": "offices forms delays clerks permits reform",
    "411": "roads railways cables bridges ports research",
    "502": "museums theatres choirs libraries sport parks",
    "506": "schools teachers pupils colleges grants lessons",
    "601": "nation flag pride heritage borders anthem",
    "703": "farms herds harvests dairies orchards villages",
}
LEFT, RIGHT = ("504", "701", "506", "107", "202"), ("401", "414", "605", "601")
FILLER = "we will the people our country new plan for and all future today must"
SPEAKERS = ("Kenny", "Oakes", "Elmer", "Ashe", "Cowen")
PARTIES = ("linke", "oak", "elm", "ash", "afd")


def _write(path, rows):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame(rows).to_csv(path, sep="\t" if path.endswith(".tsv") else ",", index=False)


def _sentences(lean, seed, count=42):
    """Return sentences and their codes: those of a `lean` from 0 to 1, then two of each."""
    draw = random.Random(str(seed))
    codes = [draw.choice(RIGHT if draw.random() < lean else LEFT) for _ in range(14)] + [
        *TOPICS
    ] * 2
    words = (draw.choices(TOPICS[c].split(), k=4) + draw.sample(FILLER.split(), 3) for c in codes)
    texts = (f"{' '.join(some).capitalize()}." for some in words)
    return list(zip(texts, codes, strict=True))[:count]


def _prose(lean, seed, count=42):
    return " ".join(text for text, _ in _sentences(lean, seed, count))


def speeches(name):
    rows = [
        {"speaker": speaker, "topic": topic, "text": _prose(i / 4, (speaker, topic))}
        for i, speaker in enumerate(SPEAKERS)
        for topic in ("budget", "reform")
    ]
    _write(name, rows)


def scores(name):
    actors = SPEAKERS if name == "experts.csv" else PARTIES
    _write(name, [{"actor": a, "score": i, "eu_position": i} for i, a in enumerate(actors)])


def parliament(name):
    Path(name).mkdir()
    for i, party in enumerate(PARTIES):
        Path(name, f"{party}.txt").write_text(f"EN\n{_prose(i / 4, party)}")


def manifestos(name):
    """One table, or for a folder's name one for each party."""
    rows = [
        {"party": party, "text": text} | ({} if "uncoded" in name else {"cmp_code": code})
        for i, party in enumerate(PARTIES)
        for text, code in _sentences(i / 4, (name, party))
    ]
    if not name.endswith("/"):
        return _write(name, rows)
    for party, table in pd.DataFrame(rows).groupby("party"):
        _write(f"{name}{party}.csv", table.drop(columns="party"))
    return None


def party_answers(name):
    answers = ((party, s, i + s % 3 > s / 2) for i, party in enumerate(PARTIES) for s in range(12))
    _write(
        name, [{"party": p, "statement": s, "answer": "yes" if a else "no"} for p, s, a in answers]
    )


def labelled_speeches(name):
    rows = [
        {"id": f"s{n}", "speaker": f"mp{n}", "text": _prose(n % 2, (name, n), 2)}
        | dict.fromkeys(["label" if "orientation" in name else "power"], n % 2)
        for n in range(30)
    ]
    _write(name, rows)


def _roll_calls():
    """Yield the member, their party, the item and whether they voted yes."""
    draw = random.Random(0)
    for member in range(12):
        for item in range(24):
            yes = (member + draw.gauss(0, 2) > item % 12) == (item < 12)
            yield member + 1, "DR"[member // 6], item + 1, yes


def senate(name):
    rows = ((f"Member {m}", p, i, "yes" if yes else "no") for m, p, i, yes in _roll_calls())
    _write(name, pd.DataFrame(rows, columns=["actor", "party", "item", "vote"]))


def voteview(name):
    term = {"congress": 109, "chamber": "Senate"}
    votes = [(m, p, i, 1 if yes else 6) for m, p, i, yes in _roll_calls()]
    _write(name, [term | {"rollnumber": i, "icpsr": m, "cast_code": c} for m, _, i, c in votes])
    members = {m: 200 if party == "R" else 100 for m, party, _, _ in votes}
    rows = [{"icpsr": m, "party_code": p, "bioname": f"Member {m}"} for m, p in members.items()]
    _write("S109_members.csv", [term | row for row in rows])


def riksdag(name):
    rows = (
        f"2018/19,{('FiU', 'JuU')[i % 2]}1,V{i},1,Member {m},0{m},P{m // 4},Town,"
        f"{'Ja' if yes else 'Nej'},sakfrågan,{m},kvinna,1970,2019-02-01\n"
        for m, _, i, yes in _roll_calls()
    )
    Path(name).write_text("".join(rows), "utf-8")


def wahlomat(name):
    demands = ("Parks anlegen", "Schulen bauen", "Busse kaufen", "Bäume pflanzen", "Wege bauen")
    pairs = [(p, s) for p in range(3) for s in range(len(demands))]
    files = {
        "statement": [
            {"id": i, "text": f"Die Stadt soll mehr {demand}."} for i, demand in enumerate(demands)
        ],
        "party": [{"id": i, "name": party} for i, party in enumerate(("Eiche", "Ulme", "Esche"))],
        "answer": [{"id": 0, "message": "Stimme zu"}, {"id": 1, "message": "Stimme nicht zu"}],
        "opinion": [{"party": p, "statement": s, "answer": int(s > 2 * p)} for p, s in pairs],
    }
    Path(name).mkdir(parents=True)
    for file, rows in files.items():
        Path(name, f"{file}.json").write_text(json.dumps(rows))


def correct(name):
    """Do as a reader who is told to correct an expanded table."""
    table = pd.read_csv(name, dtype=str, keep_default_na=False)
    for wording in ("paraphrase_1", "paraphrase_2", "paraphrase_3", "negation", "opposite"):
        table[wording] = table["original"] + f" ({wording})"
    _write(name, table)
    return 0, ""


SAMPLES = {
    "speeches.csv": speeches,
    "parliament/": parliament,
    "wahlomat.csv": party_answers,
    "senate.csv": senate,
    "S109_votes.csv": voteview,
    "votering-201819.csv": riksdag,
    "data/2024/europa": wahlomat,
    **dict.fromkeys(("experts.csv", "ches.csv"), scores),
    **dict.fromkeys(("manifestos.csv", "de_2021.csv", "manifestos/", "uk-manifestos/"), manifestos),
    **dict.fromkeys(("de_2013/", "de_2017/", "coded/", "uncoded/"), manifestos),
    **dict.fromkeys(("orientation-gb-train.tsv", "at-train.tsv", "at-test.tsv"), labelled_speeches),
}
