from faultkeep.core.step import Arrival, Effect, Step


def step(number):
    effect = Effect(world="default", resource="bookings", op="insert", after={"room": number})
    return Step(call=Arrival(number=number, boundary="tool", name="book"), effects=(effect,))


def test_compacted_records_are_unchanged_and_share_their_sets_of_fields():
    one, other = step(1).compacted(), step(2).compacted()
    assert (one, other) == (step(1), step(2))
    assert one.model_dump_json() == step(1).model_dump_json()
    assert one.model_fields_set is other.model_fields_set
    assert one.call.model_fields_set is other.call.model_fields_set
    assert one.effects[0].model_fields_set is other.effects[0].model_fields_set


def test_a_changed_copy_of_a_compacted_record_leaves_the_others_alone():
    one, other = step(1).compacted(), step(2).compacted()
    assert one.replace(tokens=5).model_fields_set == {"call", "effects", "tokens"}
    assert one.model_fields_set == other.model_fields_set == {"call", "effects"}
