from dwp_git.process import masking


def test_included_files_are_read_as_people_save_them(tmp_path):
    (tmp_path / ".env").write_bytes("\ufeffAPI_TOKEN=clé-123-def\r\n".encode())
    masker = masking.current_masker([str(tmp_path / name) for name in (".env", "gone", "home")])
    assert masker.values == ["clé-123-def"]


def test_the_repositorys_files_are_known_to_every_masker(tmp_path, monkeypatch):
    monkeypatch.setattr(masking, "_repository_files", tuple)
    (tmp_path / ".env").write_text("API_TOKEN=abc-123-def\n")
    assert not masking.current_masker().finds("abc-123-def")
    masking.always_mask(lambda: iter([str(tmp_path / ".env")]))
    assert all(masking.current_masker().finds("abc-123-def") for _ in range(2))
