"""Leave each class without labels in turn, and see whether its rows stand out."""

import numpy as np
from sklearn.metrics import roc_auc_score

from benchmarks.trust.problems import shuffled
from nearkin import FewLabelClassifier, suggest
from nearkin.model_selection import hide_labels

CLEAR = ("wine", "dermatology", "pendigits", "satimage", "digits")
HARDER = ("iris", "glass", "ecoli", "mfeat", "usps", "letter", "splice", "balance")
#: With two classes none can be left out, so these count for false alarms only.
TWO_CLASSES = ("titanic", "telco", "german", "spambase")
MOST_ROWS, MOST_CLASSES, BATCH = 2000, 10, 5


def _draw(name, seed):
    X, truth = shuffled(name, seed, MOST_ROWS)
    y = hide_labels(truth, 5, random_state=seed)
    false_alarms = FewLabelClassifier().fit(X, y).unfamiliar_[y < 0].mean()
    found = []
    classes = np.unique(truth[y < 0])
    for absent in classes[:MOST_CLASSES] if len(classes) > 2 else ():
        few = np.where(y == absent, -1, y)
        model, is_new = FewLabelClassifier().fit(X, few), truth == absent
        found.append(
            (
                roc_auc_score(is_new[few < 0], model.novelty_[few < 0]),
                model.unfamiliar_[is_new].mean(),
                is_new[suggest(X, few, BATCH, model=model)].any(),
            )
        )
    return [*(np.mean(found, axis=0) if found else [np.nan] * 3), false_alarms]


def run(n_draws):
    print(f"{'data':14} AUC    flagged  in first {BATCH}  false alarms")
    for names in (CLEAR, HARDER, TWO_CLASSES):
        rows = {n: np.mean([_draw(n, s) for s in range(n_draws)], 0) for n in names}
        rows["mean"] = np.mean(list(rows.values()), axis=0)
        for name, (auc, flagged, visited, alarms) in rows.items():
            print(f"{name:14} {auc:.3f} {flagged:8.0%} {visited:11.0%} {alarms:13.1%}")
        print(flush=True)
