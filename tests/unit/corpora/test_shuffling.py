def test_shuffle_mixes_the_sources_of_a_pool(study):
    second_lines = study.get_unused_lines("pt", 0, 200)
    study.write_sides("second", pt=second_lines)
    file_order = study.read_input("mono.pt") + second_lines
    shuffled = study.configure(mono={"pt": ["mono.pt", "second.pt"]}).clean()["mono.pt"]
    assert sorted(shuffled) == sorted(file_order)
    assert 35 <= len(set(shuffled[:100]) & set(second_lines)) <= 65
    assert study.configure(mono_order="file").clean()["mono.pt"] == file_order


def test_shuffle_depends_only_on_the_content_of_lines(study):
    expected = study.clean()["mono.pt"]
    removed_line, *other_lines = study.read_input("mono.pt")
    study.write_sides("mono", pt=sorted(other_lines, key=len))
    expected.remove(removed_line)
    assert study.clean()["mono.pt"] == expected


def test_shuffle_separates_the_copies_of_a_line(study):
    study.append_input("mono.pt", *["Uma frase repetida."] * 100)
    shuffled = study.configure(cleaning={"deduplicate": False}).clean()["mono.pt"]
    assert shuffled.count("Uma frase repetida.") == 100
    assert 20 <= shuffled[:100].count("Uma frase repetida.") <= 47
