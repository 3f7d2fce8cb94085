"""Knowing a user's function again: by its code, and by the values, weights and files that it can reach."""

import hashlib
import os
import site
import sysconfig
from collections.abc import Iterator, Mapping
from logging import Logger
from pathlib import Path
from types import BuiltinFunctionType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple

import numpy as np
import torch

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages(), "<frozen")
_MESSENGERS = {"aiohttp", "grpc", "http", "httpx", "requests", "socket", "subprocess", "urllib", "urllib3"}


class Fingerprint(NamedTuple):
    digest: str
    is_whole: bool  # false if it reaches something that cannot be looked into, such as a server or compiled state


class _Opaque(Exception):
    pass


def fingerprint(function: object) -> Fingerprint:
    digest, waiting, is_whole = hashlib.sha256(), [function], True
    seen: dict[int, tuple[int, object]] = {}  # holding on to each object keeps its id from being used again
    while waiting:
        thing = waiting.pop()
        if (contents := _plain(thing)) is not None:
            digest.update(contents)
        elif id(thing) in seen:
            digest.update(f"the same as {seen[id(thing)][0]}".encode())
        else:
            seen[id(thing)] = len(seen), thing
            try:
                waiting += [type(thing).__qualname__, *_parts(thing)]
            except _Opaque:
                is_whole = False
    return Fingerprint(digest.hexdigest(), is_whole)


def _plain(thing: object) -> bytes | None:
    if isinstance(thing, str | Path):
        return repr((str(thing), _stamps(str(thing)))).encode()
    if isinstance(thing, torch.Tensor) and not (thing.is_meta or thing.is_sparse or thing.is_quantized):
        return _plain(thing.detach().cpu().contiguous().flatten().view(torch.uint8).numpy())
    if isinstance(thing, np.ndarray) and not thing.dtype.hasobject:
        return hashlib.sha256(np.ascontiguousarray(thing).view(np.uint8).data).digest() + repr(thing.shape).encode()
    return repr(thing).encode() if isinstance(thing, int | float | complex | bytes | Logger | None) else None


def _stamps(name: str) -> list[tuple[int, int]]:
    """When the file of that name was written; or for a saved model's folder, each of its files."""
    if os.path.isfile(name):  # noqa: PTH113  # Path's own raises on a text that is too long to be a name
        files = [Path(name)]
    else:
        files = sorted(Path(name).iterdir()) if name and os.path.isfile(f"{name}/config.json") else []  # noqa: PTH113
    return [(status.st_size, status.st_mtime_ns) for status in map(Path.stat, files)]


def _parts(thing: Any) -> list[object]:
    """A library's code is known by its name, and the user's own by its contents."""
    if isinstance(thing, ModuleType):
        if thing.__name__.partition(".")[0] in _MESSENGERS:
            raise _Opaque
        is_library = _is_library(getattr(thing, "__file__", None))
        return [thing.__name__, str(vars(thing).get("__version__")), *([] if is_library else _members(thing))]
    if isinstance(thing, type | BuiltinFunctionType):
        if str(thing.__module__).partition(".")[0] in _MESSENGERS:
            raise _Opaque
        if not isinstance(thing, type):
            return [thing.__qualname__, None if isinstance(thing.__self__, ModuleType) else thing.__self__]
        own = [each for each in _members(thing) if _is_own_function(each) or _plain(each) is not None]
        return [
            thing.__module__,
            thing.__qualname__,
            *thing.__bases__,
            *(own if any(map(_is_own_function, own)) else []),
        ]
    if isinstance(thing, FunctionType):
        closure = [cell.cell_contents for cell in thing.__closure__ or () if cell != type(cell)()]
        if not _is_own_function(thing):
            return [__import__(str(thing.__module__).partition(".")[0]), thing.__qualname__, *closure]
        named = [thing.__globals__[name] for name in _names(thing.__code__) if name in thing.__globals__]
        return [thing.__code__, thing.__defaults__, thing.__kwdefaults__, *closure, *named]
    if isinstance(thing, CodeType):
        return [thing.co_code, thing.co_names, thing.co_consts]
    if isinstance(thing, MethodType):
        return [thing.__func__, thing.__self__]
    if type(thing) in (list, tuple, set, frozenset):
        return [len(thing), *(thing if isinstance(thing, list | tuple) else sorted(thing, key=repr))]
    if type(thing) is dict or thing is os.environ:
        return [len(thing), *thing.items()]
    try:  # what pickle would write of it; nothing is ever read back
        reduced = thing.__reduce_ex__(4)
        return [type(thing), *(list(each) if isinstance(each, Iterator) else each for each in reduced)]
    except Exception as error:
        raise _Opaque from error


def _members(owner: ModuleType | type) -> list[object]:
    members: Mapping[str, object] = vars(owner)
    named = (each for name, each in members.items() if name == "__call__" or not name.startswith("__"))
    return [getattr(each, "__func__", each) if isinstance(each, staticmethod | classmethod) else each for each in named]


def _names(code: CodeType) -> list[str]:
    inner = (name for each in code.co_consts if isinstance(each, CodeType) for name in _names(each))
    return [*code.co_names, *inner]


def _is_own_function(thing: object) -> bool:
    return isinstance(thing, FunctionType) and not _is_library(thing.__code__.co_filename)


def _is_library(file: str | None) -> bool:
    return file is None or file.startswith(_LIBRARIES)
