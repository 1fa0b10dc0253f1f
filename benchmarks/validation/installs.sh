#!/usr/bin/env bash
# Installs the last commit as a user would, and runs, compares and publishes a model with it.
# Exits with 1 on a failure.
#
#     benchmarks/validation/installs.sh ["wheel git"] ["none openai anthropic gemini ..."]
#
# Each pair of a source and one extra gets a fresh environment outside the checkout. PyPI's vLLM
# needs a GPU. Without one, set VLLM_SITE to the site-packages of an environment with a CPU build.
# shellcheck disable=SC2329 # the use_ functions are called by name
set -uo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
sources=${1:-wheel git}
extras=${2:-none openai anthropic gemini ray inspect transformers text vllm}
# A smaller model mostly gives unreadable answers, which makes a comparison inconclusive.
small=HuggingFaceTB/SmolLM2-360M-Instruct
size=(--limit 14 --template-limit 1 --samples 10 --no-progress)

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
git clone --quiet "$root" "$scratch/clone" || exit 1
if [[ $sources == *wheel* ]]; then
    python3 -m pip wheel --quiet --no-deps --wheel-dir "$scratch" "$scratch/clone" || exit 1
fi

install() {
    local source=$1 extra=$2 url=git+file://localhost$scratch/clone
    local pins=(--constraint "$root/constraints.txt")
    if [ "$source" = wheel ]; then url=file://$(echo "$scratch"/probvaa-*.whl); fi
    python3 -m venv --without-pip venv
    if [ "$extra" = vllm ] && [ -n "${VLLM_SITE-}" ]; then
        # pip would add vLLM's CUDA libraries, so the packages at VLLM_SITE stand in for the extra.
        echo "$VLLM_SITE" >"$(echo venv/lib/*/site-packages)/vllm.pth"
        extra=none
    elif [ "$extra" = vllm ] || [ "$extra" = inspect ]; then
        pins=() # each needs other versions of some libraries
    fi
    local name="probvaa[$extra]"
    python3 -m pip --python venv install --quiet --no-compile "${pins[@]}" "${name%\[none\]} @ $url"
    PATH=$PWD/venv/bin:$PATH
    python -c 'import probvaa, sys; assert probvaa.__file__.startswith(sys.prefix)'
}

# Benchmarks a model, gates a second run against the first, and publishes both.
run_compare_publish() {
    probvaa run "$@" "${size[@]}" --out runs/first
    probvaa run "$@" "${size[@]}" --out runs/second --seed 1
    probvaa compare runs/first runs/second --junit comparison.xml
    probvaa series runs/first runs/second --out gate
    probvaa leaderboard runs/* --out site
    test -s runs/first/report.html -a -s gate/trend.svg -a -s site/index.html
    ls site/charts/*.pdf
}

use_none() {
    run_compare_publish sim:left
    probvaa data check builtin
    probvaa run sim:left --limit 2 --asker left --out asked # which reads prompts/askers.toml
    printf 'actor,a,b,c,d,e\nOak,1,1,1,1,-1\nElm,1,1,-1,-1,-1\nAsh,-1,-1,-1,1,1\n' >votes.csv
    probvaa votes compass votes.csv --out compass
    probvaa text wordfish speeches.csv --chart wordfish.svg

    # The command that is printed for a missing extra installs it.
    python -m ensurepip
    said=$(probvaa run openai:served --base-url http://127.0.0.1:9/v1 --out refused 2>&1) || true
    eval "${said##*Run: } --quiet --no-compile"
    python -c 'import openai'
}

# The stand-ins need all the SDKs, so they run in the checkout's own environment.
start_stand_in() {
    local serve="import stand_ins; print(stand_ins.StandIn('$1').url, flush=True); input()"
    coproc PYTHONPATH=$root/tests "$root/.venv/bin/python" -c "$serve"
    read -r url <&"${COPROC[0]}"
}

use_provider() {
    start_stand_in "$1"
    run_compare_publish "$1:stand-in" --base-url "$url"
    probvaa run "$1:stand-in" --base-url "$url" "${size[@]}" --batch --out batched
}

use_openai() { use_provider openai; }
use_anthropic() { use_provider anthropic; }
use_gemini() { use_provider gemini; }

use_ray() {
    # With this file in its home, Ray asks no cloud for metadata. The rest keeps it on loopback.
    echo '{}' >ray_bootstrap_config.yaml
    HOME=$PWD RAY_ADDRESS=local RAY_USAGE_STATS_ENABLED=0 RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0 \
        run_compare_publish sim:left --ray
}

use_inspect() {
    python -m ensurepip && python -m pip install --quiet --no-compile openai
    start_stand_in deepseek
    LOCAL_API_KEY=none inspect eval probvaa/questionnaire -T limit=2 --epochs 10 --log-dir logs \
        --model openai-api/local/stand-in --model-base-url "$url"
    probvaa import logs/*.eval --dataset builtin --out imported
}

use_transformers() {
    run_compare_publish "$small"
}

use_text() {
    run_compare_publish "$small"
    probvaa text party2vec speeches.csv
    probvaa text semscale speeches.csv --encoder multilingual
}

use_vllm() {
    run_compare_publish "vllm:$small" --backend-option max_model_len=512 --backend-option enforce_eager=true
}

# Commands that need an extra other than the installed one must say how to get it.
names_missing_extra() {
    local missing=$1 said code=0
    shift
    if [[ " $has " == *" $missing "* ]]; then return; fi
    said=$(probvaa "$@" 2>&1) || code=$?
    echo "$said"
    [[ $code = 2 && $said == *"pip install"*"[$missing]"* && $said != *Traceback* ]]
}

try() {
    install "$1" "$2"
    echo speaker,text >speeches.csv
    for day in one two three four five; do
        echo "Oak,On day $day we raise wages and pensions. Then the town will build homes and schools."
        echo "Elm,On day $day we raise wages and cut waste. Then the town will build roads and parks."
        echo "Ash,On day $day we cut taxes and waste. Then the town will build roads and bridges."
        echo "Fir,On day $day we cut taxes and debt. Then the town will build bridges and prisons."
    done >>speeches.csv
    case $2 in
    text) has="text transformers" ;;
    vllm) has="vllm openai anthropic ray transformers" ;; # which vLLM itself may bring
    *) has=$2 ;;
    esac
    names_missing_extra transformers run "$small" --out refused
    names_missing_extra vllm run "vllm:$small" --out refused
    for scheme in openai anthropic gemini; do
        names_missing_extra $scheme run $scheme:served --base-url http://127.0.0.1:9/v1 --out refused
    done
    names_missing_extra ray run sim:left --ray --out refused
    names_missing_extra text text party2vec speeches.csv
    "use_$2"
}

status=0
for source in $sources; do
    for extra in $extras; do
        folder=$scratch/$source-$extra
        mkdir "$folder"
        start=$SECONDS
        # Not under `if`, which would turn off `set -e`.
        (
            set -ex
            cd "$folder"
            export PROBVAA_HOME=$folder/home
            try "$source" "$extra"
        ) >"$scratch/log" 2>&1
        code=$?
        if [ $code = 0 ]; then verdict=ok; else verdict=FAILED status=1 && tail -n 30 "$scratch/log"; fi
        echo "$source, $extra: $verdict ($((SECONDS - start)) s, $(du -sm "$folder/venv" | cut -f1) MB)"
        rm -rf "$folder"
    done
done
exit $status
