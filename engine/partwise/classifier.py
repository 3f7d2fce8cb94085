"""Someone else's classifier: the one way to call it, to name its classes, and to read its scores."""

import contextlib
import json
import os
import pkgutil
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import Tensor, nn
from torch.nn.modules.module import register_module_forward_hook, register_module_forward_pre_hook

from partwise.data import Sample
from partwise.data.labels import plain_words, readable_labels
from partwise.data.listing import some_of
from partwise.errors import PartwiseError
from partwise.runtime import progress

Predict = Callable[[list[Image.Image]], Any] | nn.Module | str | os.PathLike[str]
Transform = Callable[[Image.Image], Any]
ClassNames = Iterable[str] | Mapping[Any, Any] | os.PathLike[str]

BATCH = 16
IMPORT_NAME = re.compile(r"[\w.]+:[\w.]+")
SUM_TOLERANCE = 0.02  # half precision, and answers rounded to two places, stay within this of 1
REFERENCE = 4  # made-up images, whose scores tell logits from probabilities where one photo's cannot
IMAGENET = 1000  # classes; among that many, a comma sets synonyms apart
FEWEST_MISNAMED = 3  # photos of a class that can show that it has another's name

_one_at_a_time = threading.RLock()  # a user's function need not be safe for threads


class Classifier:
    """A function of a list of images, a module with its `transform`, a Hugging Face name, or "module:function"."""

    def __init__(self, predict: Predict, classes: ClassNames | None, transform: Transform | None = None) -> None:
        self.name = "your classifier"
        if isinstance(predict, str | os.PathLike):
            self.name = os.fsdecode(predict)
            predict = _imported(self.name) if IMPORT_NAME.fullmatch(self.name) else self.name
        if isinstance(predict, str):
            predict, transform = _from_hugging_face(predict)
        elif type(predict).__name__ == "ImageClassificationPipeline":  # which would keep only the top five
            predict, transform = vars(predict)["model"], vars(predict)["image_processor"]
        if not callable(predict):
            kind = type(predict).__name__
            raise PartwiseError(f"A classifier is a function, a module or a Hugging Face name, not a {kind}.")
        if isinstance(predict, nn.Module) and transform is None:
            raise PartwiseError("A module needs its `transform`, which turns a PIL image into a tensor.")
        config = getattr(predict, "config", None)
        if getattr(config, "problem_type", None) == "multi_label_classification":
            raise PartwiseError(f"{self.name} has a multi-label head, and Partwise needs one class for each photo.")
        self.predict, self.transform, self.threads = predict, transform, torch.get_num_threads()
        self.last_layer: Tensor | None = None  # its weights, once it has been seen to give the scores
        self.names = _chosen_names(classes, getattr(config, "id2label", None))
        self.classes, self.labels = _told_apart(self.names), readable_labels(_told_apart(short_names(self.names)))

    def scores(self, images: Sequence[Image.Image]) -> Tensor:
        """(images, outputs): its own numbers, in the order of its classes. `log_probabilities` makes sense of them."""
        return torch.cat([self._scores(images[start : start + BATCH]) for start in range(0, len(images), BATCH)])

    def log_probabilities(self, scores: Tensor) -> Tensor:
        """Of however few `scores`."""
        return log_probabilities(torch.cat([self.reference, scores]))[REFERENCE:]

    def ask(self, samples: Sequence[Sample]) -> Tensor:
        """(samples, classes): log-probabilities."""
        rows = (
            row
            for start in range(0, len(samples), BATCH)
            for row in self.scores([sample.image() for sample in samples[start : start + BATCH]])
        )
        scores = torch.stack(list(progress.counted("Asking the classifier", rows, len(samples))))
        return self.log_probabilities(scores) if len(scores) < BATCH else log_probabilities(scores)

    def find(self, names: Iterable[str]) -> list[int | None]:
        """The class that each name stands for, in any spelling, if it has one."""
        spellings = [*enumerate(self.names), *enumerate(self.labels), *enumerate(self.classes)]
        if len(self.names) >= IMAGENET:
            spellings[:0] = [(index, synonym) for index, name in enumerate(self.names) for synonym in name.split(",")]
        known = {plain_words(spelling): index for index, spelling in spellings}
        return [known.get(plain_words(name)) for name in names]

    def truths(self, samples: Sequence[Sample]) -> list[int | None]:
        """A photo has a label if its folder is named after one of the classes."""
        return self.find(each.source.parent.name if isinstance(each.source, Path) else "" for each in samples)

    def wrong_order(self, truths: Sequence[int | None], answers: Sequence[int]) -> str | None:
        """A sentence, if some classes have traded names: most photos of each are given the next one's."""
        pairs = Counter((truth, answer) for truth, answer in zip(truths, answers, strict=True) if truth is not None)
        totals = Counter(truths)
        mostly = (pair for pair, count in pairs.items() if count > totals[pair[0]] / 2 and count >= FEWEST_MISNAMED)
        called = {truth: answer for truth, answer in mostly if truth != answer}
        while (closed := {truth: answer for truth, answer in called.items() if truth in called.values()}) != called:
            called = closed
        if not called:
            return None
        traded = some_of([f"{self.labels[truth]} is called {self.labels[answer]}" for truth, answer in called.items()])
        return f"The order of the classes looks wrong: in most labelled photos, {traded}. Give the model's own order."

    @cached_property
    def reference(self) -> Tensor:
        return self.scores(patterns(REFERENCE))

    def _scores(self, images: Sequence[Image.Image]) -> Tensor:
        try:
            with _one_at_a_time, _evaluating(self.threads, len(self.names)) as layers:
                given = self.predict(self._inputs([image.copy() for image in images]))
        except Exception as error:
            raise PartwiseError(f"The classifier raised {type(error).__name__}: {error}") from error
        given = getattr(given, "logits", given)
        if isinstance(given, list) and all(
            isinstance(row, list) and row and isinstance(row[0], Mapping) for row in given
        ):
            given = [self._by_label(row) for row in given]
        scores, classes = numbers(given, "The classifier's scores"), len(self.names)
        if scores.ndim < 2:  # a batch of one that was squeezed, or one sigmoid output
            scores = scores.reshape(1, -1) if len(images) == 1 else scores.reshape(-1, 1)
        if scores.shape not in [(len(images), classes), (len(images), 1 if classes == 2 else classes)]:
            raise PartwiseError(
                f"The classifier returned the shape {tuple(scores.shape)}, and needs ({len(images)}, {classes}): "
                "a row for each image, and a column for each of the classes that were named."
            )
        for weights, output in layers[-1:]:
            if output.shape == scores.shape and torch.equal(output, scores):  # logits, whatever their range
                self.last_layer = weights
                return F.pad(scores, (classes - scores.shape[1], 0)).log_softmax(dim=1)
            if output.shape == scores.shape and torch.allclose(output.softmax(dim=1), scores, atol=1e-5):
                self.last_layer = weights
        return scores

    def _inputs(self, images: list[Image.Image]) -> Any:
        if self.transform is None:
            return images
        each = [self.transform(image) for image in images]
        batch = torch.stack([torch.as_tensor(x["pixel_values"][0] if isinstance(x, Mapping) else x) for x in each])
        weights = self.predict.parameters() if isinstance(self.predict, nn.Module) else iter(())
        return batch.to(next(weights, batch))

    def _by_label(self, row: list[Mapping[str, Any]]) -> list[float]:
        """As a pipeline answers. Classes that share a name take its scores in turn."""
        found: dict[str, list[float]] = {}
        for item in row:
            found.setdefault(plain_words(str(item.get("label"))), []).append(item.get("score", np.nan))
        if len(row) != len(self.names):
            raise PartwiseError(
                f"The classifier scored {len(row)} of {len(self.names)} classes. Have it score all, with top_k=None."
            )
        try:
            return [(found.get(plain_words(name)) or found[f"label {n}"]).pop(0) for n, name in enumerate(self.names)]
        except LookupError:
            raise PartwiseError(f"The classifier's labels are not the classes: {some_of(list(found))}.") from None


def log_probabilities(scores: Tensor) -> Tensor:
    """(images, classes), from logits, log-probabilities, probabilities, percentages or one sigmoid output.

    All rows are taken to be of one kind, so more rows make it surer.
    """
    is_positive, is_small = bool(scores.min() >= 0), bool(scores.max() <= 1)
    if scores.shape[1] == 1:
        scores = torch.cat([1 - scores if is_positive and is_small else 0 * scores, scores], dim=1)
    sums = scores.sum(dim=1, keepdim=True)
    if is_positive and any(((sums / whole - 1).abs() <= SUM_TOLERANCE).all() for whole in (1, 100)):
        return (scores / sums).clamp(min=1e-45).log()  # the least that float32 holds
    if is_positive and is_small and scores.any():
        raise PartwiseError(
            f"The scores lie between 0 and 1, but add up to {sums[(sums - 1).abs().argmax()].item():.3g}, as those of "
            "a multi-label head do. Partwise needs one class for each photo. If they are logits, apply a softmax."
        )
    return scores.log_softmax(dim=1)


def numbers(given: object, what: str) -> Tensor:
    """As doubles on the processor, whatever device and precision they came in."""
    if isinstance(given, nn.Module):
        raise PartwiseError(f"{what} must be numbers, not a {type(given).__name__}. Give its last layer's `.weight`.")
    try:
        tensor = given.detach().cpu() if isinstance(given, Tensor) else torch.from_numpy(np.array(given, dtype=float))
        tensor = tensor.double()
        finite = tensor.isfinite() | tensor.isneginf()  # which is the log of a probability of zero
    except (TypeError, ValueError, RuntimeError) as error:
        kind = type(given).__name__
        raise PartwiseError(f"{what} must be a dense tensor or an array of numbers, not this {kind}.") from error
    if not finite.all():
        raise PartwiseError(f"{what} hold values that are not numbers (NaN), or are infinite.")
    tensor = tensor.nan_to_num(neginf=np.log(1e-45))
    return tensor[..., 0, 0] if tensor.shape[2:] == (1, 1) else tensor  # of a 1×1 convolution


def patterns(count: int) -> list[Image.Image]:
    """Overlapping discs of all sizes and colours, whose statistics are those of natural images ("dead leaves")."""
    chance, images = np.random.default_rng(0), [Image.new("RGB", (224, 224)) for _ in range(count)]
    for image in images:
        draw, tone = ImageDraw.Draw(image), chance.uniform(0, 255, 3)
        for radius in np.geomspace(200, 3, 200):
            colour = chance.normal(tone, 60).clip(0, 255).astype(int)
            draw.circle(chance.uniform(0, 224, 2).tolist(), radius, tuple(colour))
    return images


def class_names(given: ClassNames) -> tuple[str, ...]:
    """In the model's order, from a list, a mapping such as `id2label`, or a file of JSON or of a name to a line."""
    if isinstance(given, os.PathLike) or (isinstance(given, str) and os.path.isfile(given)):  # noqa: PTH113
        try:
            text = (path := Path(given)).read_text("utf-8-sig")
            given = json.loads(text) if path.suffix.lower() == ".json" else filter(str.strip, text.splitlines())
        except (OSError, ValueError) as error:
            raise PartwiseError(f"The class names in {path} cannot be read: {error}") from error
    if isinstance(given, str | bytes | set | frozenset) or not isinstance(given, Iterable):
        raise PartwiseError(f"The class names must be a list in the model's order, or a file, not {given!r:.60}.")
    if isinstance(given, Mapping):
        by_number = {str(number): name for number, name in given.items()}
        if set(by_number) != set(map(str, range(len(by_number)))):
            raise PartwiseError("A mapping must go from each class's number, starting at 0, to its name.")
        given = [by_number[str(number)] for number in range(len(by_number))]
    names = [str(name[-1] if isinstance(name, list | tuple) else name).strip() for name in given]  # ["n01", "tench"]
    numbered = [re.fullmatch(rf"(?:{number}|n\d{{8}}):?\s+(.+)", name) for number, name in enumerate(names)]
    return tuple(match[1] for match in numbered if match) if all(numbered) else tuple(names)


def short_names(names: Sequence[str]) -> list[str]:
    """ImageNet's "tench, Tinca tinca" is "tench". Any other name is kept whole, as "Pepper, bell, healthy" must be."""
    firsts = [name.partition(",")[0].strip() if len(names) >= IMAGENET else name for name in names]
    uses = Counter(firsts)
    return [first if first and uses[first] == 1 else name for first, name in zip(firsts, names, strict=True)]


def _told_apart(names: Sequence[str]) -> tuple[str, ...]:
    """ImageNet has two classes called "crane"."""
    uses = Counter(names)
    return tuple(f"{name} ({number})" if uses[name] > 1 else name for number, name in enumerate(names))


def _chosen_names(given: ClassNames | None, own: Mapping[int, str] | None) -> tuple[str, ...]:
    if (source := own if given is None else given) is None:
        raise PartwiseError("Name the classes, in the model's order. In a terminal: --classes cat dog, or a file.")
    if len(names := class_names(source)) < 2:
        raise PartwiseError("Name at least two classes. For one sigmoid output, the one that 0 stands for comes first.")
    theirs, ours = ([plain_words(name) for name in each] for each in (class_names(own or ()), names))
    if theirs != ours and sorted(theirs) == sorted(ours):
        raise PartwiseError(f"The order of the classes looks wrong. The model's own is {some_of(theirs)}.")
    return names


@contextlib.contextmanager
def _evaluating(threads: int, classes: int) -> Iterator[list[tuple[Tensor, Tensor]]]:
    """Any module that this thread calls is in evaluation mode, even inside a function, and is put back afterwards.

    It gives the weights and the output of each layer that could be the last.
    """
    caller, before, switched = threading.get_ident(), torch.get_num_threads(), []
    layers: list[tuple[Tensor, Tensor]] = []

    def switch(module: nn.Module, inputs: object) -> None:
        if module.training and threading.get_ident() == caller:
            for each in filter(lambda each: each.training, module.modules()):
                each.training = False
                switched.append(each)

    def note(module: nn.Module, inputs: object, output: Tensor) -> None:
        is_caller = threading.get_ident() == caller
        if isinstance(module, nn.Linear | nn.Conv2d) and is_caller and output.shape[1:].numel() in (1, classes):
            layers.append((module.weight, output.reshape(len(output), -1).to("cpu", torch.float64, copy=True)))

    torch.set_num_threads(threads)  # the caller may be a worker with one core, and the others wait for it
    try:
        with torch.no_grad(), register_module_forward_pre_hook(switch), register_module_forward_hook(note):
            yield layers
    finally:
        torch.set_num_threads(before)
        for module in switched:
            module.training = True


def _imported(name: str) -> Any:
    sys.path.insert(0, str(Path.cwd()))  # as `python -m` does
    try:
        return pkgutil.resolve_name(name)
    except Exception as error:  # importing runs the user's module
        raise PartwiseError(f"{name} cannot be imported: {type(error).__name__}: {error}") from error


def _from_hugging_face(name: str) -> tuple[nn.Module, Transform]:
    """From the hub or a folder. Only safetensors are read, and no code that comes with the model is run."""
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"  # or the model's name would be sent to a conversion service
    try:
        import transformers
    except ImportError as error:
        raise PartwiseError('A Hugging Face classifier needs: pip install "transformers>=5.3"') from error
    if tuple(map(int, transformers.__version__.split(".")[:2])) < (5, 3):
        raise PartwiseError('This transformers can be made to run a model\'s code: pip install "transformers>=5.3"')
    try:
        model, loaded = transformers.AutoModelForImageClassification.from_pretrained(
            name, use_safetensors=True, trust_remote_code=False, output_loading_info=True
        )
        processor = transformers.AutoImageProcessor.from_pretrained(name, trust_remote_code=False)
    except Exception as error:  # each library underneath has errors of its own
        cause = str(error).strip().partition("\n")[0]
        cause = f"its weights are damaged or cut short ({cause})." if "SafetensorError" in repr(error) else cause
        raise PartwiseError(f"{name} cannot be loaded as an image classifier with safetensors: {cause}") from error
    if loaded["missing_keys"]:
        raise PartwiseError(f"{name} is not a trained classifier: it lacks the weights {min(loaded['missing_keys'])}.")
    return model, processor
