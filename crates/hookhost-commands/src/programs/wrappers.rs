//! Programs that run other programs.

use super::Form::{Code, Words, Xargs};
use super::Kind::{Find, Language, Opaque, Shell, Wraps};
use super::Row;
use super::Setting::{Child, OtherFolder, OtherUser, Remote, SameShell};
use super::Start::{After, Skip, Under};

#[rustfmt::skip]
pub(super) const WRAPPERS: &[Row] = &[
    ("command", Wraps(Skip(0), Words, SameShell), "-v:stop -V:stop"),
    ("builtin noglob", Wraps(Skip(0), Words, SameShell), ""),
    ("time", Wraps(Skip(0), Words, SameShell), "-f= --format= -o=write --output=write"),
    ("eval", Wraps(Skip(0), Code, SameShell), ""),
    ("exec", Wraps(Skip(0), Words, Child), "-a= -c:clear"),
    ("nohup setsid busybox unbuffer chronic coproc fakeroot cross-env torsocks", Wraps(Skip(0), Words, Child), ""),
    ("env", Wraps(Skip(0), Words, Child), "-i:clear --ignore-environment:clear -u=clear --unset=clear -C=folder --chdir=folder -S=code --split-string=code -a= -P="),
    ("sudo", Wraps(Skip(0), Words, OtherUser), "-u= --user= -g= --group= -h= --host= -p= --prompt= -C= -r= -t= -T= -U= -R=folder -D=folder --chdir=folder -i:folder --login:folder -l:stop --list:stop -e:edit --edit:edit"),
    ("doas pkexec run0", Wraps(Skip(0), Words, OtherUser), "-u= --user= -C="),
    ("gosu su-exec", Wraps(Skip(1), Words, OtherUser), ""),
    ("su runuser", Wraps(After("--"), Words, OtherUser), "-c=code --command=code -s= --shell= -g= -G= -u= -l:folder --login:folder"),
    ("timeout gtimeout", Wraps(Skip(1), Words, Child), "-s= --signal= -k= --kill-after="),
    ("nice", Wraps(Skip(0), Words, Child), "-n= --adjustment="),
    ("ionice", Wraps(Skip(0), Words, Child), "-c= --class= -n= --classdata= -p:stop"),
    ("chrt taskset", Wraps(Skip(1), Words, Child), "-p:stop"),
    ("stdbuf", Wraps(Skip(0), Words, Child), "-i= -o= -e= --input= --output= --error="),
    ("caffeinate", Wraps(Skip(0), Words, Child), "-t= -w="),
    ("flock", Wraps(Skip(1), Words, Child), "-w= --wait= --timeout= -E= -c=code --command=code"),
    ("strace ltrace", Wraps(Skip(0), Words, Child), "-e= -p= -s= -u= -E= -P= -o=write"),
    ("unshare", Wraps(Skip(0), Words, Child), "-w=folder --wd=folder -S= -G="),
    ("xvfb-run", Wraps(Skip(0), Words, Child), "-n= -s= -e= -f= -w= --server-args="),
    ("proxychains", Wraps(Skip(0), Words, Child), "-f=read"),
    ("sshpass", Wraps(Skip(0), Words, Child), "-p= -P= -d= -f=read"),
    ("script nix-shell", Wraps(After("--"), Words, Child), "-c=code --command=code --run=code"),
    ("watch", Wraps(Skip(0), Code, Child), "-n= --interval="),
    ("xargs gxargs", Wraps(Skip(0), Xargs, Child), "-I=placeholder -J=placeholder -i:placeholder --replace:placeholder -a=read --arg-file=read -n= --max-args= -P= --max-procs= -L= -s= -d= --delimiter= -E="),

    ("npx bunx pnpx bun:x npm:exec npm:x pnpm:exec pnpm:dlx yarn:exec yarn:dlx", Wraps(Skip(0), Words, Child), "-p= --package= -c=code --call=code -w=folder --workspace=folder --registry= --cache="),
    ("uv:run uvx", Wraps(Skip(0), Words, Child), "--with= -w= --with-requirements=read --with-editable= --from= -p= --python= --project= --package= --extra= --group= --only-group= --index= --directory=folder --env-file=read"),
    ("poetry:run pipenv:run pdm:run hatch:run rye:run pixi:run pipx:run", Wraps(Skip(0), Words, Child), "--spec= --python= -e= --environment="),
    ("conda:run mamba:run micromamba:run", Wraps(Skip(0), Words, Child), "-n= --name= -p= --prefix= --cwd=folder"),
    ("bundle:exec rbenv:exec pyenv:exec asdf:exec opam:exec", Wraps(Skip(0), Words, Child), ""),
    ("direnv:exec rustup:run aws-vault:exec", Wraps(Skip(1), Words, Child), "-d= --duration= --region="),
    ("dotenv", Wraps(After("--"), Words, Child), "-e=read -f=read -v= -c="),
    ("mise:exec mise:x op:run doppler:run infisical:run dotenvx:run devbox:run", Wraps(After("--"), Words, Child), "--env-file=read -f=read --command=code"),
    ("nix:develop nix:shell", Wraps(After("-c"), Words, Child), ""),
    ("git:bisect", Wraps(After("run"), Words, Child), ""),
    ("git:submodule", Wraps(After("foreach"), Code, OtherFolder), ""),

    ("ssh", Wraps(Skip(1), Code, Remote), "-i=read -F=read -E=write -p= -l= -o= -J= -L= -R= -D= -W= -b= -c= -e= -m= -O= -S="),
    ("docker:exec podman:exec docker-compose:exec", Wraps(Skip(1), Words, Remote), "-e= --env= --env-file=read -u= --user= -w= --workdir="),
    ("docker:run podman:run", Wraps(Skip(1), Words, Remote), "-e= --env= --env-file=read -u= --user= -w= --workdir= -v= --volume= --mount= -p= --publish= --name= --network= --platform= --entrypoint= -m= --memory= --cpus= -l= --label= -h= --restart= --add-host= --cap-add= --gpus="),
    ("docker:compose podman:compose", Wraps(Under("exec"), Words, Remote), "-f= --file=read -p= --project-name= --profile= --env-file=read -e= --env= -u= --user= -w= --workdir="),
    ("kubectl:exec oc:exec", Wraps(After("--"), Words, Remote), "-n= --namespace= -c= --container= --context="),
    ("chroot", Wraps(Skip(1), Words, Remote), ""),

    ("find gfind", Find, "!"),
    ("sh bash dash ash ksh mksh zsh", Shell, "-c:code -s:lines -o= -O= --rcfile=read --init-file=read -n:stop --version:stop --help:stop"),
    ("python pypy ipython", Language, "-c=code -m=stop -W= -X="),
    ("node nodejs tsx ts-node", Language, "-e=code --eval=code -p:code --print:code -r= --require= --import= --env-file=read"),
    ("bun", Language, "-e=code --eval=code -p=code --print=code --cwd=folder --env-file=read"),
    ("perl ruby", Language, "-e=code -E=code -i:edit -n:lines -p:lines -I= -M= -r= -F="),
    ("php", Language, "-r=code -d= -S=stop -f=read"),
    ("lua luajit Rscript julia osascript", Language, "-e=code"),
    ("fish csh tcsh nu", Language, "-c=code --command=code"),
    ("pwsh powershell cmd deno:eval parallel at batch tmux screen expect", Opaque, ""),
];
