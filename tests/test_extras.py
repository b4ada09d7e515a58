import subprocess
import sys


def test_the_typed_client_names_its_extra_and_stays_an_import_error():
    code = "import sys; sys.modules['openenv'] = None; import comity.serve.env.client"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    error, hint = done.stderr.splitlines()[-2:]
    assert error.startswith("ModuleNotFoundError")
    assert hint.endswith("pip install '.[openenv]'")
