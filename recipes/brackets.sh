#!/usr/bin/env bash
# Makes the bundled en-brackets. Run it again to resume: finished steps are skipped.
# Usage: FASTPARSE_DATA=... recipes/brackets.sh WORK_FOLDER [options for teacher/label_brackets.py]
# The work folder is that of english.sh, whose teacher this one starts from.
set -euo pipefail
recipes=$(cd "$(dirname "$0")" && pwd)
data=$(cd "${FASTPARSE_DATA:?see docs/reference/benchmarks.md}" && pwd)
cd "${1:?name the work folder of english.sh}"
shift
mkdir -p gold

for part in craft/train craft/dev gum/train gum/dev; do
    python "$recipes/unwrap.py" "$data/$part.mrg.xz" "gold/${part/\//-}.mrg"
done

# Only its tokeniser is wanted, which splits biomedical text as CRAFT does.
[ -e craft-tokeniser.fpm ] ||
    fastparse train pcfg gold/craft-train.mrg -o craft-tokeniser.fpm --set max_length=1

shards() {
    local tokeniser=$1 folder=$2 characters=$3 name files=()
    shift 3
    for name; do files+=("$data/text/$name.txt.xz"); done
    python "$recipes/make_shards.py" "$tokeniser" "$folder" "${files[@]}" \
        --characters "$characters" --most 40
}
shards craft-tokeniser.fpm biomedical 170000 plos
shards en conversation 120000 topical-chat common-voice fiction
shards en general 220000 stackexchange-startups stackexchange-misc blog-inkdroid wikinews \
    wikipedia simple-wikipedia sotu

python "$recipes/teacher/train_brackets.py" teacher/teacher.pt gold/{craft,gum}-train.mrg \
    --copies 1 2 --dev gold/{craft,gum}-dev.mrg -o bracket-teacher
python "$recipes/teacher/label_brackets.py" bracket-teacher/teacher.pt silver \
    --input biomedical 0 --input conversation 1 --input general 1 "$@"

# GUM's brackets, and so the teacher's, often call the wh-phrase of a question NP. Penn's call it WHNP.
penn() { sed -E 's/\(NP (\((WP|WDT) [^()]*\)\) \(SQ )/(WHNP \1/g' "$@"; }
penn gold/gum-train.mrg > gum-questions.mrg
penn silver/*.mrg > silver.mrg
# CRAFT counts twice: nothing else was bracketed by people.
[ -e en-brackets.fpm ] ||
    fastparse train shift-reduce gold/craft-train.mrg gold/craft-train.mrg gum-questions.mrg \
        --silver silver.mrg -o en-brackets.fpm --dev gold/gum-dev.mrg \
        --set beam=8 --set pruning=7 --set epochs=5 --set megabytes=15 \
        --set "licence=CC BY-SA 4.0" --set "credit=CRAFT (University of Colorado), GUM (Zeldes and \
others), and model-labelled open text; see NOTICE beside the bundled models"
