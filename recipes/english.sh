#!/usr/bin/env bash
# Makes the bundled English models. Run it again to resume: finished steps are skipped.
# Usage: FASTPARSE_DATA=... recipes/english.sh WORK_FOLDER [options for teacher/label.py]
set -euo pipefail
recipes=$(cd "$(dirname "$0")" && pwd)
data=$(cd "${FASTPARSE_DATA:?see docs/reference/benchmarks.md}" && pwd)
mkdir -p "${1:?name a work folder}"
cd "$1"
shift
gold=$data/ewt/train.conllu.xz
dev=$data/ewt/dev.conllu.xz

train() {
    local model=$1
    shift
    [ -e "$model" ] || fastparse train transition "$gold" -o "$model" --dev "$dev" "$@"
}

student() {
    train "$@" --silver labelled/*.conllu --set megabytes=20 --set "licence=CC BY-SA 4.0" \
        --set "credit=UD English EWT (Silveira, Dozat, Manning, Schuster, de Marneffe, Schneider \
and others), and model-labelled open text; see NOTICE beside the bundled models"
}

train tokeniser.fpm
python "$recipes/make_shards.py" tokeniser.fpm tokenised "$data"/text/*.txt.xz
python "$recipes/teacher/train.py" "$gold" "$data/gum/train.conllu.xz" --dev "$dev" -o teacher
python "$recipes/teacher/label.py" teacher/teacher.pt tokenised labelled "$@"
student en.fpm
student en-accurate.fpm --set beam=8 --set held_out=600
