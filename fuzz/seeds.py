"""Writes a few valid inputs for each fuzz target into the folder that is named."""

import base64
import io
import json
import struct
import sys
from pathlib import Path

import numpy as np

TABLE = 'y,age,"body mass",flag\n1,59,32.125,true\n0,48,-2.1625e-01,false\n1,"72",0.5,true\n'
RATINGS = 'userId,movieId,rating,time\nu1,"Up, 2009",4.5,1\nu2,007,NA,2\nu1,007,3,3\n'
PROGRAM = """NAME          SMALL
OBJSENSE
    MIN
ROWS
 N  COST
 L  LIMIT
 G  FLOOR
 E  SUM
COLUMNS
    X ONE     COST      1.0            LIMIT     1.0
    X ONE     SUM       2.5
    Y         FLOOR     -1e2           SUM       1.0
RHS
    RHS       COST      -3.0           LIMIT     4.0
RANGES
    RANGE     SUM       2.0
BOUNDS
 UP BOUND     X ONE     4.0
 MI BOUND     Y
QUADOBJ
    X ONE     X ONE     2.0
    X ONE     Y         0.5
ENDATA
"""
DESCRIPTIONS = [
    "ImageJ=1.54\nimages=4\nchannels=2\nslices=2\nframes=1\nmin=0\n",
    '<OME><Pixels DimensionOrder="XYCZT" SizeC="2" SizeZ="2" SizeT="1"/></OME>',
    '{"shape": [2, 2, 2, 3], "axes": "QCYX"}',
]


def tables():
    plain = [TABLE, TABLE.replace(",", ";").replace(".", ","), TABLE.replace(",", "\t")]
    untidy = ["Title\n\n" + TABLE.replace("\n", "\r\n"), TABLE.partition("\n")[2], "," + TABLE[2:]]
    return [*plain, *untidy, TABLE.encode("utf-16"), TABLE.replace("true", "red")]


def arrays():
    for kind, shape in [("<f8", (3, 2)), (">f4", (2, 3)), ("<i2", (2, 2, 3)), ("?", 4), ("f2", 3)]:
        for order in "CF":
            np.save(file := io.BytesIO(), np.ones(shape, kind, order))
            yield file.getvalue()


def markets():
    for kind, rest in [
        ("coordinate real general", "3 2 3\n3 2 1.5\n1 1 -2e-3\n3 2 4\n"),
        ("coordinate pattern symmetric", "2 2 2\n1 1\n2 1\n"),
        ("array integer skew-symmetric", "3 3\n1\n2\n3\n"),
    ]:
        yield f"%%MatrixMarket matrix {kind}\n% a comment\n{rest}"


def archives():
    shared = {"shape": [2, 2], "data": [1.5, -2]}
    compressed = {"indptr": [0, 2, 2], "indices": [1, 0]}
    layouts = {b"csr": compressed, b"csc": compressed, b"coo": {"row": [1, 0], "col": [0, 0]}}
    for layout, indices in layouts.items():
        for save in (np.savez, np.savez_compressed):
            save(file := io.BytesIO(), format=layout, **shared, **indices)
            yield file.getvalue()


def numbers():
    """The target takes each byte for a place in this alphabet."""
    draw = np.random.default_rng(0).standard_normal
    texts = [";".join(map(f"{{:{style}}}".format, draw(40))) for style in ("", ".6f", ".18e")]
    for text in [*texts, "0.1234567890123456789;-12345.678e-05;9007199254740993;4.9e-324;+.5"]:
        yield bytes("0123456789.-+e0;".index(letter) for letter in text)


def stack(description):
    """Four grey pages of 2 × 3 bytes."""
    text = description.encode().ljust(128, b"\0")
    pixels, first = 8 + len(text), 8 + len(text) + 6
    tags = [(256, 3), (257, 2), (258, 8), (259, 1), (262, 1), (273, pixels), (274, 1), (277, 1)]
    entries = [(tag, 4, 1, value) for tag, value in [*tags, (278, 2), (279, 6), (339, 1)]]
    entries = sorted([*entries, (270, 2, len(text), 8)])
    page = struct.pack("<H", len(entries)) + b"".join(struct.pack("<HHII", *e) for e in entries)
    following = [first + k * (len(page) + 4) for k in (1, 2, 3)]
    pages = b"".join(page + struct.pack("<I", offset) for offset in [*following, 0])
    return b"II*\0" + struct.pack("<I", first) + text + bytes(range(6)) + pages


def models():
    predictor = {"coefficients": {"indices": [0, 1], "values": [0.5, -2e-3]}, "intercept": 1.5}
    shared = {"format": "fenchel-linear-model", "loss": "logistic", "classes": ["no", "yes"]}
    shared |= {"alpha": 0.1, "standardize": True, "gap": 1e-9, "status": "converged"}
    first = {"format_version": 1, "target": "y", "l1_ratio": 1.0, **predictor}
    second = {"format_version": 2, "targets": ["y"], "penalty": "l1", "predictors": [predictor]}
    second |= {"parameters": {"l1_ratio": 1.0}}
    town = {"column": "town", "first": 1, "levels": ["Ely"], "shares": [1.0]}
    third = second | {"format_version": 3, "categories": [town], "means": [2]}
    for version in (first, second, third):
        for features in ({"names": ["a", "b"]}, {"count": 9, "index_base": 1}):
            yield json.dumps(shared | version | {"features": features})


def checkpoint():
    parts = {"support": b"\x05\x01", "values": struct.pack("<3d", 1, -2.5, 1e-9)}
    point = {name: base64.b64encode(part).decode() for name, part in parts.items()}
    stamp = {"format": "fenchel-checkpoint", "format_version": 1, "description": "a lasso"}
    return json.dumps(stamp | {"measures": [3.0], "points": {"x": point | {"length": 9}}})


SEEDS = {
    "checkpoint": [checkpoint()],
    "libsvm": ["1 qid:2 1:-1.25 7:0.1234567890123456e-03 9:1 # note\n-1 3:44 0:1\r\n+1\n"],
    "market": markets(),
    "model": models(),
    "mps": [PROGRAM, PROGRAM.replace("X ONE", "X"), PROGRAM.replace("QUADOBJ", "QMATRIX")],
    "npy": arrays(),
    "npz": archives(),
    "numbers": numbers(),
    "ratings": [
        RATINGS,
        RATINGS.replace(",", "\t"),
        "1::10::5::978300760\n2::10::3.5::978302109\n",
    ],
    "table": tables(),
    "tiff": map(stack, DESCRIPTIONS),
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed.encode() if isinstance(seed, str) else seed)
