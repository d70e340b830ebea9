import gzip

import pytest

# Road "in" runs east to junction J, where it goes on to "east" or turns left to "north".
NETWORK = """<net>
<location netOffset="0,0" projParameter="!"/>
<edge id=":J_0" function="internal"><lane id=":J_0_0" index="0" speed="9" shape="50,0 60,0"/></edge>
<edge id=":J_1" function="internal"><lane id=":J_1_0" index="0" speed="6" shape="50,3 55,8"/></edge>
<edge id=":J_c0" function="crossing">
  <lane id=":J_c0_0" index="0" allow="pedestrian" speed="2" width="4" shape="52,-2 52,5"/></edge>
<edge id=":J_w0" function="walkingarea">
  <lane id=":J_w0_0" index="0" allow="pedestrian" speed="2" shape="50,-2 54,-2 54,-4"/></edge>
<edge id="in" from="W" to="J">
  <lane id="in_0" index="0" allow="bicycle" speed="10" width="1.5" shape="0,-2 50,-2"/>
  <lane id="in_1" index="1" speed="10" shape="0,0,7 50,0,7"><stopOffset value="2"/></lane>
  <lane id="in_2" index="2" disallow="pedestrian" speed="10" shape="0,3 50,3"/>
  <lane id="in_3" index="3" disallow="all" speed="10" shape="0,5 50,5"/></edge>
<edge id="east" from="J" to="E"><lane id="east_0" index="0" speed="10" shape="60,0 99,0"/></edge>
<edge id="north" from="J" to="N"><lane id="north_0" index="0" speed="10" shape="55,8 55,50"/></edge>
<tlLogic id="J"><phase state="GsG"/><phase state="rGr"/></tlLogic>
<connection from="in" to="east" fromLane="1" toLane="0" via=":J_0_0" tl="J" linkIndex="0" dir="s"/>
<connection from="in" to="north" fromLane="2" toLane="0" via=":J_1_0" tl="J" linkIndex="1" dir="l"/>
<connection from=":J_0" to="east" fromLane="0" toLane="0" dir="s" state="M"/>
<connection from=":J_1" to="north" fromLane="0" toLane="0" dir="l" state="M"/>
<connection from=":J_w0" to=":J_c0" fromLane="0" toLane="0" tl="J" linkIndex="2" dir="s"/>
</net>"""


@pytest.fixture
def write(tmp_path):
    """Write text to a file under a temporary folder, gzipped if the name says so."""

    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        data = text if isinstance(text, bytes) else text.encode()
        path.write_bytes(gzip.compress(data, 1) if name.endswith(".gz") else data)
        return path

    return write


@pytest.fixture
def network(write):
    return write("maps/junction.xml", NETWORK)


@pytest.fixture
def tracks(write):
    """A plain table whose clock starts at 100 s."""
    return write("run/tracks.csv", "track_id,time_s,x_m,y_m\na,100,1,0\na,100.1,2,0\n")


@pytest.fixture(scope="session")
def driving(shared):
    return shared / "data" / "driving"
