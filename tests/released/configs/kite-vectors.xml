<View style="display:flex; gap:16px; align-items:flex-start">
  <View style="flex:1; min-width:0">
    <Header value="$landloop_note" size="5" style="color:#c2410c; margin:0" />
    <Image name="image" value="$image" zoom="true" zoomControl="true" brightnessControl="true" contrastControl="true" rotateControl="false" />
  </View>
  <View style="width:190px; flex:none">
    <Choices name="verdict" toName="image" choice="single">
      <Choice value="reject" hotkey="1" />
      <Choice value="unusable" hotkey="2" />
    </Choices>
    <Choices name="occluded" toName="image" perRegion="true" choice="multiple">
      <Choice value="occluded" hotkey="o" />
    </Choices>
    <View style="max-height:55vh; overflow-y:auto">
      <VectorLabels name="rim" toName="image" minPoints="3" maxPoints="3" closable="true" strokeWidth="1" opacity="0" pointSize="small">
        <Label value="rim" background="#26ffff" maxUsages="1" />
      </VectorLabels>
      <KeyPointLabels name="kp" toName="image" strokeWidth="1" opacity="0.9">
        <Label value="d" model_index="3" background="#26ffff" maxUsages="1" />
        <Label value="e" model_index="4" background="#26ffff" maxUsages="1" />
      </KeyPointLabels>
    </View>
  </View>
</View>
