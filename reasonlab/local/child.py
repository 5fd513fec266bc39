"""The child process that holds llama.cpp's server. It takes its settings on stdin and ends when stdin closes."""

import json
import os
import sys
import threading

import xllamacpp


def main() -> None:
    settings = json.loads(sys.stdin.readline())  # not in argv, where other users could read the key
    threading.Thread(target=exit_with_parent, daemon=True).start()

    params = xllamacpp.CommonParams()
    params.model.path = settings["weights"]
    params.model_alias = {settings["name"]}
    params.hostnames, params.port = [settings["host"]], settings["port"]
    params.api_keys = [settings["key"]]
    params.ui = params.endpoint_slots = False
    params.n_ctx, params.n_parallel, params.kv_unified = settings["context"], settings["slots"], True
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    # With a prompt cache, the level that happens to run first would look slower than the rest.
    params.cache_prompt, params.cache_ram_mib, params.cache_idle_slots = False, 0, False
    params.sampling.reasoning_budget_message = settings["budget_message"]
    params.chat_template = settings["template"]
    server = xllamacpp.Server(params)
    print(f"\nlistening {server.listening_address}", flush=True)
    threading.Event().wait()


def exit_with_parent() -> None:
    sys.stdin.read()  # the system closes the pipe however the parent ends
    os._exit(0)


if __name__ == "__main__":
    main()
