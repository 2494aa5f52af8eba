# Everything that building Weir, drawing, Soft-RoCE and the labs need. ci/test adds its own tools.
FROM debian:12
COPY ci/packages.sh /tmp/
RUN bash -ec 'source /tmp/packages.sh; install_missing "${build_packages[@]}" "${draw_packages[@]}" \
    "${guest_packages[@]}" "${packaging_packages[@]}" ca-certificates git sudo less gdb man-db \
    bash-completion ibverbs-utils rdmacm-utils openmpi-bin'
RUN useradd --create-home --shell /bin/bash weir && echo 'weir ALL=(ALL) NOPASSWD:ALL' >/etc/sudoers.d/weir
ENV LANG=C.UTF-8
