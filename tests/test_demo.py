def test_the_demo_scores_all_four_jobs_and_writes_their_pictures(cli, tmp_path):
    answer = cli("demo", tmp_path, "--json").json
    assert all(len(answer[job]) > 1 for job in ("detect", "match", "retrieve", "depth"))
    sections = (tmp_path / "index.html").read_text().split("<h2>")[1:]
    assert ["<img" in section for section in sections] == [True] * 4


def test_the_demo_leaves_another_page_alone(cli, tmp_path):
    (tmp_path / "index.html").write_text("my site")
    assert "another folder" in cli("demo", tmp_path).error
    assert (tmp_path / "index.html").read_text() == "my site"
