# shellcheck shell=bash
from_debian rg ripgrep
from_conda actionlint actionlint
from_conda node nodejs=26
# Later versions under this name are another program.
from_npm emulate emulate@0.12.2
