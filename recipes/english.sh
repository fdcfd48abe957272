#!/usr/bin/env bash
# Makes the three bundled models. Run it again to resume: finished steps are skipped.
# Usage: FASTPARSE_DATA=... recipes/english.sh WORK_FOLDER [options for `fastparse teach`]
set -euo pipefail
recipes=$(cd "$(dirname "$0")" && pwd)
data=$(cd "${FASTPARSE_DATA:?see docs/reference/benchmarks.md}" && pwd)
mkdir -p "${1:?name a work folder}/gold"
cd "$1"
shift
ewt=$data/ewt/train.conllu.xz
licence="licence=CC BY-SA 4.0"

# GUM's brackets, and so the teacher's, often call the wh-phrase of a clause NP. Penn's call it WHNP.
penn() { sed -i -E 's/\(NP (\((WP|WDT) [^()]*\)\) \(SQ? )/(WHNP \1/g' "$@"; }
for treebank in craft gum; do
    python "$recipes/unwrap.py" "$data/$treebank/train.mrg.xz" "gold/$treebank-train.mrg"
done
penn gold/gum-train.mrg

teach() {
    fastparse teach "$ewt" "$data/gum/train.conllu.xz" gold/{craft,gum}-train.mrg \
        --text "$data"/{text,layout}/*.txt.xz --tokenizer en --words 7000000 \
        --encoder FacebookAI/roberta-base --work teaching "$@"
}

# The first call labels the text, so that its brackets can be mended before any are learnt.
[ -e first.fpm ] || teach -o first.fpm --set epochs=1 "$@"
silver=teaching/text/labelled
penn "$silver"/*.mrg
[ -e en-accurate.fpm ] || teach --kind biaffine -o en-accurate.fpm --set "$licence" "$@"

# The rest of the text is labelled far sooner by en-accurate, and `en` gains from all that it gets.
python "$recipes/label_rest.py" en-accurate.fpm --text "$data"/{text,layout}/*.txt.xz \
    --labelled "$silver"/*.conllu -o rest

# Only EWT is gold here, since the parser cannot tell the conventions of two treebanks apart.
# words.sh makes the model smaller, to under 20 megabytes.
[ -e en.fpm ] ||
    fastparse train transition "$ewt" --silver "$silver"/*.conllu rest/*.conllu -o en.fpm \
        --set epochs=5 --set megabytes=23 --set "$licence"

"$recipes/brackets.sh" .
"$recipes/words.sh" .
