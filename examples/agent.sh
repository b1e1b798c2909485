#!/bin/sh
# Stands in for a coding agent. Like one, it starts in its own worktree with the prompt on stdin,
# edits files, and says what it did.
set -eu

answers=$(dirname "$0")/answers
prompt=$(cat)

write() {
    echo "writing $2"
    sleep 1
    cp "$answers/$1" "$2"
}

case ${DWP_TASK:-} in
T-total)
    # It asks, until a retry's prompt has the answer.
    case $prompt in
    *"No tax"*) write total.py shop/total.py ;;
    *) echo "BLOCKED: should the total include tax?" && exit ;;
    esac
    ;;
T-price) write price.py shop/price.py ;;
T-json) write as_json.py shop/as_json.py ;;
T-command) write command.py shop/__main__.py ;;
T-csv)
    # It gets this wrong until a retry's prompt shows it the gate's complaint.
    case $prompt in
    *"must be quoted"*) write as_csv.py shop/as_csv.py ;;
    *) write as_csv_careless.py shop/as_csv.py ;;
    esac
    ;;
*)
    # With no task, it has been asked for a review or for a plan.
    case $prompt in
    *"REVIEW: clean"*) echo "REVIEW: clean" ;;
    *) echo '```toml' && cat "$answers/../plan.toml" && echo '```' ;;
    esac
    exit
    ;;
esac
echo "Done. All tests pass."
