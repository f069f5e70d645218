// Runs pytest in Pyodide under Node: node run.mjs WHEELS [PYTEST ARGUMENTS...]
// The folder WHEELS holds all the Python that is needed, so nothing is downloaded.

import fs from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";
import { loadPyodide } from "pyodide";

const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
const [wheels, ...args] = process.argv.slice(2);

const pyodide = await loadPyodide();
pyodide.FS.mkdir("/checkout");
pyodide.mountNodeFS("/checkout", CHECKOUT);

// minitf goes beside the tests, where pytest looks for the examples in its docstrings.
pyodide.FS.mkdir("/project");
const sitePackages = pyodide.runPython("import site; site.getsitepackages()[0]");
for (const name of fs.readdirSync(wheels).filter((each) => each.endsWith(".whl"))) {
  const wheel = new Uint8Array(fs.readFileSync(path.join(wheels, name)));
  const extractDir = name.startsWith("minitf-") ? "/project" : sitePackages;
  pyodide.unpackArchive(wheel, "wheel", { extractDir });
}

const runPytest = pyodide.runPython(`
import os, shutil, sys
import pytest

def run_pytest(*args):
    os.chdir("/project")
    unwanted = shutil.ignore_patterns("node_modules", "__pycache__", "_build")
    for folder in ("tests", "docs"):
        shutil.copytree(f"/checkout/{folder}", folder, ignore=unwanted)
    for file in ("conftest.py", "pyproject.toml", "README.md"):
        shutil.copy(f"/checkout/{file}", file)
    sys.path.insert(0, "/project")
    # pytest's own capture and its fault handler work on a real process's file descriptors.
    options = ["--capture=sys", "-p", "no:faulthandler", "-p", "tests.pyodide.skipping"]
    return int(pytest.main([*options, *args]))

run_pytest
`);
process.exitCode = runPytest(...args);
