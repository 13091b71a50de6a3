"""The programs that run models in runtimes which the tests cannot import."""
