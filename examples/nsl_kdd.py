"""Tables: train gradient boosting on NSL-KDD's network connections, and import it as a run.

In NSL-KDD (Tavallaee et al. 2009), the supertypes are normal traffic and four categories of attack,
and the subtypes are the types of attack. The unseen ones are those that only the test file has.
Other options, such as --replace and --runs-dir, go to `subtype-shift import`.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from train_and_import import data_file, parser_for, train_and_import

SOURCE = (
    "https://raw.githubusercontent.com/defcom17/NSL_KDD/27bbbdf5c5cccf9970b8b6037a0f19dc09c5a0a9"
)
TRAIN_FILE, TEST_FILE = "KDDTrain+_20Percent.txt", "KDDTest+.txt"
CHECKSUMS = {
    TRAIN_FILE: "7ea86479faab5ca2190b7f18b4982fb058ce5bf2b46e0e1017d0d9ef90f9c16e",
    TEST_FILE: "fa46b0935342616aa83b7c2578db355b6a7aaabbc492248172c7a1e8b7ab8f84",
}
FEATURES = 41  # the columns after them are the type, and a difficulty that is not a feature
# Model-labelled, after the usual mapping. Published ones disagree on httptunnel, snmpgetattack and
# worm. The attacks are denial of service, probing, remote to local, and user to root.
TYPES = {
    "normal": "normal",
    "dos": "apache2 back land mailbomb neptune pod processtable smurf teardrop udpstorm",
    "probe": "ipsweep mscan nmap portsweep saint satan",
    "r2l": "ftp_write guess_passwd imap multihop named phf sendmail snmpgetattack snmpguess spy "
    "warezclient warezmaster worm xlock xsnoop",
    "u2r": "buffer_overflow httptunnel loadmodule perl ps rootkit sqlattack xterm",
}
CATEGORY_OF = {name: category for category, names in TYPES.items() for name in names.split()}


def read_connections(folder: Path | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the features, and each row's `split`, `label` and `subtype`."""
    train, test = (
        pd.read_csv(data_file(folder, SOURCE, name, sha256), header=None)
        for name, sha256 in CHECKSUMS.items()
    )
    # Every fifth row of a type validates, so even the rarest type stays in training.
    turn = train.groupby(FEATURES).cumcount() % 5
    train["split"] = np.where(turn == 4, "seen_val", "train")
    test["split"] = np.where(test[FEATURES].isin(train[FEATURES]), "test_seen", "test_unseen")
    both = pd.concat([train, test], ignore_index=True)
    types = both[FEATURES]
    rows = pd.DataFrame({"split": both["split"], "label": types.map(CATEGORY_OF), "subtype": types})
    protocol_service_and_flag = dict.fromkeys([1, 2, 3], "category")
    return both.iloc[:, :FEATURES].astype(protocol_service_and_flag).rename(columns=str), rows


def main(argv: list[str] | None = None) -> None:
    arguments, options = parser_for(__doc__).parse_known_args(argv)
    features, rows = read_connections(arguments.data)
    # Without the penalty, a class with a handful of rows can get leaves of unbounded size.
    boosting = HistGradientBoostingClassifier(l2_regularization=1, early_stopping=False)
    options += ["--benchmark", "NSL-KDD", "--model", "Boosting"]
    train_and_import(boosting, features, rows, options)


if __name__ == "__main__":
    main()
