"""The catalog leaves out writes that it need not repeat, and loses nothing by that."""

from termbus_contracts.operations.catalog import Remove, Rerun


def test_an_environment_is_stored_again_after_its_last_run_was_removed(stack):
    def run():
        return stack.wait(stack.start(shell="echo $WORD", env={"WORD": "kept"}))

    stack.call(Remove(run().id))
    assert stack.output(stack.wait(stack.call(Rerun(run().id)))) == b"kept\n"


def test_the_id_of_a_removed_run_is_not_given_again_by_the_next_broker(stack):
    ids = []
    for count in (60, 1):
        ids += [stack.call(Remove(stack.wait(stack.start("true")).id)).id for _ in range(count)]
        stack.crash("broker")
        ids.append(stack.wait(stack.start("true")).id)
    assert len(set(ids)) == len(ids)
