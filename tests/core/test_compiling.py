from nearkin._core.compiling import compiled


def test_a_function_is_compiled_where_numba_can_keep_no_cache():
    # Numba finds no folder for code without a file, as for a read-only install.
    namespace = {}
    exec(compile("def double(x): return 2 * x", "/absent/loops.py", "exec"), namespace)
    double = compiled()(namespace["double"])
    assert double(21) == 42
    assert len(double.signatures) == 1
