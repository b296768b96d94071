"""Turns an operation into a typed method, which blocks on `Ledger` and is awaited on `AsyncLedger`."""

import inspect
from collections.abc import Callable, Coroutine
from functools import cached_property, partial
from typing import Any, Concatenate, Generic, ParamSpec, Protocol, Self, TypeVar, cast, overload

from ledger.engine.awaiting import in_thread
from ledger.engine.operation import Operation

P = ParamSpec("P")
R = TypeVar("R")
R_co = TypeVar("R_co", covariant=True)

# By module, filled as each family's methods are defined.
DECLARED: dict[str, list[type[Operation]]] = {}


class Awaited:
    """Marks a handle whose methods run in a worker thread."""


class _Reads(Protocol[R_co]):
    def read(self, call: Any) -> R_co: ...


class _Totals(Protocol[R_co]):
    def total(self, position: int, results: Any) -> R_co: ...


class _Answers(Protocol[R_co]):
    def answer(self, call: Any, decision: Any) -> R_co: ...


class Method(Generic[P, R]):
    """A method that is written once, as a blocking function of the handle. Use it as a decorator."""

    def __init__(self, function: Callable[Concatenate[Any, P], R]) -> None:
        self.function = function
        self.__doc__ = function.__doc__

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    @cached_property
    def signature(self) -> inspect.Signature:
        whole = inspect.signature(self.function)
        return whole.replace(parameters=list(whole.parameters.values())[1:])

    @overload
    def __get__(self, handle: None, owner: type) -> Self: ...
    @overload
    def __get__(self, handle: Awaited, owner: type) -> Callable[P, Coroutine[Any, Any, R]]: ...
    @overload
    def __get__(self, handle: object, owner: type) -> Callable[P, R]: ...
    def __get__(self, handle: Any, owner: type) -> Any:
        if handle is None:
            return self
        function: Callable[..., R] = self.function

        def blocking(*arguments: Any, **fields: Any) -> R:
            return function(handle, *arguments, **fields)

        async def awaited(*arguments: Any, **fields: Any) -> R:
            return await self._in_thread(partial(function, handle.blocking, *arguments, **fields))

        bound: Any = awaited if isinstance(handle, Awaited) else blocking
        bound.__name__, bound.__doc__, bound.__signature__ = self.name, self.__doc__, self.signature
        vars(handle)[self.name] = bound
        return bound

    async def _in_thread(self, work: Callable[[], R]) -> R:
        import asyncio

        return await asyncio.to_thread(work)


class RestartableMethod(Method[P, R]):
    """A method that can start over until it has written something, and so can wait for a purge without a thread."""

    async def _in_thread(self, work: Callable[[], R]) -> R:
        return await in_thread(work)


class _OperationMethod(RestartableMethod[P, R]):
    def __init__(self, operation: type[Operation]) -> None:
        def perform(handle: Any, scope: str | None = None, **fields: Any) -> Any:
            fields["scope"] = scope
            if "from_" in fields:
                fields["from"] = fields.pop("from_")
            return handle.perform(operation.parse(fields))

        perform.__doc__ = operation.__doc__
        super().__init__(cast(Any, perform))
        self.operation = operation

    def __set_name__(self, owner: type, name: str) -> None:
        super().__set_name__(owner, name)
        self.operation.op = name
        fields = dict(self.operation.example)
        arguments = [repr(fields.pop("scope")), *(f"{key}{'_' * (key == 'from')}={fields[key]!r}" for key in fields)]
        self.__doc__ = f"{self.__doc__}\n\n>>> ledger.{name}({', '.join(arguments)})"
        DECLARED.setdefault(owner.__module__, []).append(self.operation)

    @cached_property
    def signature(self) -> inspect.Signature:
        parameter = inspect.Parameter
        return inspect.Signature(
            [
                parameter(
                    name,
                    parameter.POSITIONAL_OR_KEYWORD if name == "scope" else parameter.KEYWORD_ONLY,
                    default=parameter.empty if field.is_required() else field.get_default(call_default_factory=True),
                )
                for name, field in self.operation.model_fields.items()
            ],
            return_annotation=self.operation.result_type(),
        )


@overload
def method(operation: Callable[P, _Totals[R]]) -> Method[P, R]: ...
@overload
def method(operation: Callable[P, _Answers[R]]) -> Method[P, R]: ...
@overload
def method(operation: Callable[P, _Reads[R]]) -> Method[P, R]: ...
def method(operation: Any) -> Any:
    """Enters an operation in the catalogue, under the name that it is assigned to."""
    return _OperationMethod(operation)
