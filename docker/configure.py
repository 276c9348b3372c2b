"""Write the .env that compose.yaml reads. Running it again changes no password: the databases hold them."""

import argparse
import os
import re
import secrets
from pathlib import Path

SECRETS = (
    "POSTGRES_PASSWORD",
    "REDIS_PASSWORD",
    "LABEL_STUDIO_PASSWORD",
    "LABEL_STUDIO_API_KEY",
    "LANDLOOP_PASSWORD",
)


def folder(text):
    path = Path(text).resolve()
    if not path.is_dir():
        raise argparse.ArgumentTypeError(f"{text} is not a folder")
    # Inside double quotes, Compose reads these three characters as its own.
    return '"' + re.sub(r'[\\"$]', r"\\\g<0>", path.as_posix()) + '"'


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", type=folder, help="the folder of your images and videos")
    parser.add_argument("--weights", type=folder, help="a folder that `landloop weights` wrote")
    folders = {name.upper(): path for name, path in vars(parser.parse_args()).items() if path}

    file = Path(__file__).with_name(".env")
    lines = file.read_text("utf-8-sig").splitlines() if file.exists() else []
    names = [line.partition("=")[0].strip().split(" ")[-1] for line in lines if not line.startswith("#")]
    lines = [line for line in lines if line.partition("=")[0].strip() not in folders]
    lines += [f"{name}={secrets.token_hex(20)}" for name in SECRETS if name not in names]
    lines += [f"{name}={path}" for name, path in folders.items()]

    partial = file.with_name(".env.partial")
    os.umask(0o077)
    partial.write_text("\n".join(lines) + "\n", "utf-8")
    partial.replace(file)
    print(f"Wrote {file}. Log in with its LABEL_STUDIO_PASSWORD, and back it up with the volumes.")


if __name__ == "__main__":
    main()
