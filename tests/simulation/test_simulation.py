"""Random sequences of every operation get the same answers from a real ledger as from the model."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from random import Random

import pytest
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from scripts.simulate import OUTCOMES, main, simulate
from tests.simulation import copies, invariants, model
from tests.simulation.driver import Disagreement, Simulation
from tests.simulation.generator import HISTORICAL, MIXES, WEIGHTS
from tests.simulation.model.call import HANDLERS
from tests.simulation.vocabulary import SCOPES

SEEDS = st.integers(0, 2**32)


class LedgerMachine(RuleBasedStateMachine):
    """Hypothesis chooses the steps, and a seed for each, from which the generator fills in the requests."""

    def __init__(self, db, mix):
        super().__init__()
        self.simulation = Simulation(db, Random(0), mix)

    def generator(self, seed):
        # Hypothesis favours a few small seeds, which alone would give the same requests again and again.
        self.simulation.generator.random.seed(f"{seed} {len(self.simulation.journal)}")
        return self.simulation.generator

    @initialize(seed=SEEDS)
    def grant_some_roles(self, seed):
        generator = self.generator(seed)
        self.simulation.run([generator.request("grant") for _ in range(4)])

    @rule(seed=SEEDS, op=st.sampled_from(list(WEIGHTS)))
    def call(self, seed, op):
        self.simulation.run([self.generator(seed).request(op)])

    @rule(seed=SEEDS, size=st.integers(4, 20))
    def call_one_by_one(self, seed, size):
        generator = self.generator(seed)
        for _ in range(size):
            self.simulation.run([generator.any_request()])

    @rule(seed=SEEDS, size=st.integers(4, 20), keep_going=st.booleans())
    def call_in_one_batch(self, seed, size, keep_going):
        generator = self.generator(seed)
        self.simulation.run([generator.any_request() for _ in range(size)], keep_going=keep_going)

    @rule(seed=SEEDS)
    def repeat_across_a_change(self, seed):
        self.generator(seed)
        self.simulation.repeat_across_a_change()

    @rule(seed=SEEDS, op=st.sampled_from(HISTORICAL))
    def look_back_through_a_new_handle(self, seed, op):
        generator = self.generator(seed)
        self.simulation.reopen()
        self.simulation.run([generator.request(op) | {"as_of": generator.moment()}])

    @invariant()
    def erased_words_have_left_the_storage(self):
        if self.simulation.erased:
            invariants.check_no_erased_canary_is_stored(self.simulation)

    def teardown(self):
        with closing(self.simulation):
            if not self.simulation.failed:
                invariants.check_everything(self.simulation)


@pytest.mark.parametrize("mix", MIXES[:2], ids=["everything", "repair"])
def test_the_ledger_answers_as_the_model_does(new_db, mix):
    # Shrinking a seed does not simplify its requests, and a failure lists the requests that led to it.
    quick = settings(max_examples=2, stateful_step_count=50, phases=[Phase.generate])
    run_state_machine_as_test(lambda: LedgerMachine(new_db(), mix), settings=quick)


def test_the_long_mode_sees_every_operation_succeed_and_every_kind_of_refusal(new_sqlite_db):
    counts = sum((simulate(new_sqlite_db(), seed) for seed in (0, 2, 3, 4, 8)), Counter())
    assert {op for op, outcome in counts if outcome == "ok"} == set(HANDLERS)
    assert {outcome for _, outcome in counts} | {"limit"} == set(OUTCOMES)


def test_the_command_goes_on_past_a_ledger_that_differs_and_then_fails(monkeypatch, capsys):
    def differ_once(db, seed):
        if seed == 8:
            raise Disagreement("sweep: " + "too long " * 1000)
        return Counter({("remember", "ok"): 10})

    monkeypatch.setattr("scripts.simulate.simulate", differ_once)
    monkeypatch.setattr("scripts.simulate.ProcessPoolExecutor", lambda size, initializer: ThreadPoolExecutor(size))
    assert main(["--seed", "7", "--operations", "30", "--processes", "2"]) == 1
    report = capsys.readouterr().out
    assert report.endswith("30 operations agree, on 3 ledgers.\nThese seeds differ: [8]\n")
    assert len(report) < 1000
    assert main(["--seed", "9", "--operations", "30"]) == 0


@pytest.fixture
def simulation(db):
    with closing(Simulation(db, Random(1))) as simulation:
        yield simulation


def test_the_ledger_and_the_model_agree_on_the_quota_of_challenges(simulation):
    simulation.run(simulation.generator.flood())
    assert simulation.counts["challenge", "limit"]


def test_a_write_that_the_model_never_saw_is_noticed_by_each_check(simulation):
    simulation.handles[0].remember("acme", text="cnry1q")
    for check in (
        invariants.check_no_erased_canary_is_stored,
        invariants.check_the_log,
        invariants.check_verify_passes,
        invariants.check_all_that_can_be_read,
    ):
        with pytest.raises(Disagreement):
            check(simulation)


def test_a_write_or_a_delete_that_the_ledger_never_saw_is_noticed_in_its_copies(simulation, tmp_path):
    memory = {"scope": SCOPES[1], "id": "m"}
    simulation.run([memory | {"op": "remember", "text": "cnry1q"}])
    simulation.handles[0].backup(tmp_path / "backup.jsonl")
    model.step(simulation.state, memory | {"op": "delete_record"}, {})
    with pytest.raises(Disagreement, match="brought back erased text"):
        copies.check_a_restore_repeats_what_came_since(simulation, tmp_path / "backup.jsonl")
    model.step(simulation.state, memory | {"op": "remember", "text": "cnry2q"}, {})
    with pytest.raises(Disagreement, match="the dump lacks"):
        copies.check_a_dump_is_whole_and_names_no_other_tenant(simulation)


def test_words_from_another_tenants_scope_are_noticed_in_an_answer(simulation):
    simulation.run([{"op": "grant", "scope": "shop/a", "account": "ann", "role": "reader"}])
    simulation.run(
        [{"op": "remember", "scope": "shop", "text": "cnry1q"}, {"op": "remember", "scope": "shop/b", "text": "cnry2q"}]
    )
    assert simulation.tenants.leaked_by({"scope": "shop/a", "as": "ann"}, "cnry1q cnry2q") == ["cnry2q"]
