# Runs once in a new guest's file system, with the public key for logins as $1.
# logind, PAM, sshd and cron keep the settings that Debian gives them.

useradd --create-home --uid 1000 --shell /bin/bash --password '*' user
for account in root user; do
    home=$(getent passwd "$account" | cut -d: -f6)
    install -d -m 700 -o "$account" "$home/.ssh"
    echo "$1" >"$home/.ssh/authorized_keys"
done

# These came from the machine that built the guest.
echo debian >/etc/hostname
echo '127.0.0.1 localhost debian' >/etc/hosts
truncate --size 0 /etc/resolv.conf /etc/apt/sources.list

# The address to which QEMU forwards.
cat >/etc/systemd/network/qemu.network <<END
[Match]
Type=ether
[Network]
Address=10.0.2.15/24
END
systemctl --quiet enable systemd-networkd.service

# They would only take time from the one emulated processor.
systemctl --quiet mask apt-daily.timer apt-daily-upgrade.timer e2scrub_all.timer \
    e2scrub_reap.service fstrim.timer getty@.service serial-getty@.service
