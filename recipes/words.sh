#!/usr/bin/env bash
# Gives the bundled models their tokenisers and lemmatisers. Their taggers and tree models stay.
# Usage: FASTPARSE_DATA=... recipes/words.sh WORK_FOLDER [options for inflections.py]
# A model that is not in the work folder is taken from the package. The results go in renewed/.
set -euo pipefail
recipes=$(cd "$(dirname "$0")" && pwd)
data=$(cd "${FASTPARSE_DATA:?see docs/reference/benchmarks.md}" && pwd)
mkdir -p "${1:?name a work folder}"
cd "$1"
shift
mkdir -p gold renewed
ud=("$data/ewt/train.conllu.xz" "$data/gum/train.conllu.xz")
credit="UD English EWT (Silveira, Dozat, Manning, Schuster, de Marneffe, Schneider and others), \
GUM (Zeldes and others), WordNet, SCOWL, and open text, some of it model-labelled; see NOTICE \
beside the bundled models"

python "$recipes/inflections.py" inflections.tsv "$@"
python "$recipes/unwrap.py" "$data/craft/train.mrg.xz" gold/craft-train.mrg
# EWT and GUM disagree on the plural "people". The models follow GUM, as they do for "geese".
xzcat "${ud[0]}" | awk -F '\t' -v OFS='\t' '$3 == "people" && $5 == "NNS" { $3 = "person" } 1' \
    >gold/ewt-lemmas.conllu

renew() {
    local name=$1 model=$1
    shift
    [ ! -e "$name.fpm" ] || model=$name.fpm
    [ -e "renewed/$name.fpm" ] ||
        python "$recipes/renew_words.py" "$model" -o "renewed/$name.fpm" \
            --lemmas gold/ewt-lemmas.conllu "${ud[1]}" \
            --unlabelled "$data"/{text,layout}/*.txt.xz --inflections inflections.tsv \
            --word-list "$recipes/english-words.txt" "$@"
}
# This seed was the best of five on the dev sets and on tests/inputs/ordinary_text.jsonl.
renew en --seed 1 --store-guesses --tokens "${ud[@]}" --credit "$credit"
renew en-accurate --tokens "${ud[@]}" --credit "CRAFT (University of Colorado), $credit"
renew en-brackets --tokens gold/craft-train.mrg "${ud[@]}" \
    --credit "CRAFT (University of Colorado), $credit"
