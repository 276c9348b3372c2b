"""The servers round someone else's Label Studio: PostgreSQL, S3 storage and nginx, all on loopback."""

import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3

from landloop.launch.children import Child
from support.servers import free_port, running_stock_studio

PREFIX = "/tools/studio"
BUCKET, ACCESS_KEY, SECRET_KEY = "uploads", "the-access-key", "the-secret-key"
ACCESS_SECONDS = 4
"""How long an access token lasts here, in place of five minutes."""

# No limit is set, so nginx's own apply: 1 MB for a request, and 60 seconds for an answer.
NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log access.log;
  client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi;
  uwsgi_temp_path uwsgi; scgi_temp_path scgi;
  server {
    listen 127.0.0.1:%(plain)s;
    return 308 https://127.0.0.1:%(port)s$request_uri;
  }
  server {
    listen 127.0.0.1:%(port)s ssl;
    ssl_certificate certificate.pem; ssl_certificate_key key.pem;
    location %(prefix)s/ {
      if (-f %(folder)s/busy) { return 429; }
      proxy_pass http://127.0.0.1:%(studio)s/;
      proxy_set_header Host $http_host;
      proxy_set_header X-Forwarded-Proto https;
    }
  }
}
"""
SETTINGS = f"""
from datetime import timedelta
from core.settings.base import *
SIMPLE_JWT = {{"ACCESS_TOKEN_LIFETIME": timedelta(seconds={ACCESS_SECONDS})}}
SENTRY_DSN = ""  # The next line reads this module while it loads.
from label_studio.core.settings.label_studio import *
"""


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def running_postgres(logs):
    """Yields its port. It refuses to run as root, so root runs it as the user that Debian makes for it."""
    programs, port = max(Path("/usr/lib/postgresql").glob("*/bin")), free_port()
    with TemporaryDirectory() as folder:
        user = []
        if os.geteuid() == 0:
            shutil.chown(folder, "postgres")
            user = ["setpriv", "--reuid", "postgres", "--regid", "postgres", "--clear-groups"]
        options = ["--username", "postgres", "--auth", "trust", "--encoding", "UTF8", "--no-sync"]
        subprocess.run(
            [*user, programs / "initdb", folder, *options], cwd=folder, check=True, capture_output=True
        )
        command = [*user, programs / "postgres", "-D", folder, "-F", "-h", "127.0.0.1", "-p", str(port)]
        with Child("PostgreSQL", [*command, "-k", folder], logs) as child:
            child.client = lambda name, *arguments: subprocess.run(
                [programs / name, "-h", "127.0.0.1", "-p", str(port), "-U", "postgres", *arguments],
                capture_output=True,
            )
            child.wait_until(lambda: child.client("pg_isready").returncode == 0, 60)
            child.port = port
            yield child


@contextmanager
def running_s3(folder):
    """SeaweedFS, which answers signed requests only. `.client` is boto3's."""
    credentials = [{"accessKey": ACCESS_KEY, "secretKey": SECRET_KEY}]
    identity = {"name": "studio", "credentials": credentials, "actions": ["Admin", "Read", "Write", "List"]}
    (config := folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
    (data := folder / "s3").mkdir()
    ports = {
        f"{part}.port{kind}": free_port()
        for part in ("master", "volume", "filer", "s3")
        for kind in ("", ".grpc")
    }
    command = ["weed", "server", "-ip=127.0.0.1", f"-dir={data}", "-s3", f"-s3.config={config}"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=64", "-volume.max=32"]
    command += ["-s3.port.iceberg=0", *(f"-{name}={port}" for name, port in ports.items())]
    command += [f"-{part}.localSocket={data / part}" for part in ("filer", "s3")]
    with Child("S3", command, folder) as child:
        child.host = f"127.0.0.1:{ports['s3.port']}"
        child.url = f"http://{child.host}"
        child.wait_until(lambda: listens(ports["s3.port"]), 120)
        child.client = boto3.client(
            "s3",
            endpoint_url=child.url,
            region_name="us-east-1",
            aws_access_key_id=ACCESS_KEY,
            aws_secret_access_key=SECRET_KEY,
        )
        child.client.create_bucket(Bucket=BUCKET)
        yield child


@contextmanager
def running_nginx(folder, studio_port):
    """With a certificate of its own. It answers 429 while the file `.busy` exists."""
    subject = ["-subj", "/CN=Landloop tests", "-addext", "subjectAltName=IP:127.0.0.1"]
    key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", "certificate.pem"]
    subprocess.run(["openssl", "req", "-x509", *key, *subject], cwd=folder, check=True, capture_output=True)
    port, plain = free_port(), free_port()
    values = {"port": port, "plain": plain, "studio": studio_port, "prefix": PREFIX, "folder": folder}
    (folder / "nginx.conf").write_text(NGINX % values)
    with Child("nginx", ["nginx", "-p", str(folder), "-c", "nginx.conf", "-e", "stderr"], folder) as child:
        child.origin = f"https://127.0.0.1:{port}"
        child.url, child.plain_url = child.origin + PREFIX, f"http://127.0.0.1:{plain}{PREFIX}"
        child.certificate, child.busy = folder / "certificate.pem", folder / "busy"
        child.requests = folder / "access.log"
        child.wait_until(lambda: listens(port), 30)
        yield child


def studio_behind(nginx, postgres, s3, folder, port):
    """A stock Label Studio that uses all three."""
    (folder / "short_tokens.py").write_text(SETTINGS)
    settings = {
        "HOST": nginx.url,
        "CSRF_TRUSTED_ORIGINS": nginx.origin,
        "DJANGO_DB": "postgresql",
        "POSTGRE_HOST": "127.0.0.1",
        "POSTGRE_PORT": str(postgres.port),
        "STORAGE_TYPE": "s3",
        "STORAGE_AWS_ACCESS_KEY_ID": ACCESS_KEY,
        "STORAGE_AWS_SECRET_ACCESS_KEY": SECRET_KEY,
        "STORAGE_AWS_BUCKET_NAME": BUCKET,
        "STORAGE_AWS_REGION_NAME": "us-east-1",
        "STORAGE_AWS_ENDPOINT_URL": s3.url,
        "USE_NGINX_FOR_UPLOADS": "false",
    }
    environment = {"DJANGO_SETTINGS_MODULE": "short_tokens", "PYTHONPATH": str(folder)}
    return running_stock_studio(folder, port, settings, environment)
