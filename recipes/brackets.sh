#!/usr/bin/env bash
# Trains en-brackets on what english.sh has labelled. words.sh then renews its tokeniser.
# Usage: FASTPARSE_DATA=... recipes/brackets.sh WORK_FOLDER_OF_ENGLISH_SH
set -euo pipefail
data=$(cd "${FASTPARSE_DATA:?see docs/reference/benchmarks.md}" && pwd)
cd "${1:?name the work folder of english.sh}"
[ ! -e en-brackets.fpm ] || exit 0
mkdir -p brackets
cp gold/{craft,gum}-train.mrg teaching/text/labelled/*.mrg brackets

# The teacher's sample has little biomedical text, so en-accurate labels all that there is. The
# installed en-brackets finds the words, since it splits them as CRAFT does. X marks a fallback.
fastparse parse "$data/text/plos.txt.xz" -m en-brackets --output conllu |
    fastparse parse --input conllu -m en-accurate --output ptb |
    grep -v '^(TOP (X ' >brackets/plos.mrg

# Penn's conventions. GUM, and so the teacher, often calls the wh-phrase of a clause NP, not WHNP.
# The teacher's tags are EWT's, of which Penn lacks three.
cd brackets
sed -i -E -e 's/\(NP (\((WP\$?|WDT) [^()]*\)( \([A-Z]+ [^()]*\))*\) \((S|SQ|SINV) )/(WHNP \1/g' \
    -e 's/\((ADD|GW) /(NN /g; s/\(NFP /(SYM /g' gum-train.mrg [0-9]*.mrg plos.mrg

fastparse train shift-reduce {craft,gum}-train.mrg --silver [0-9]*.mrg plos.mrg \
    -o ../en-brackets.fpm --set beam=6 --set pruning=4 --set epochs=4 --set megabytes=19 \
    --set "licence=CC BY-SA 4.0"
