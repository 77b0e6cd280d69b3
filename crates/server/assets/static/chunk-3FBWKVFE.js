import{a as k}from"./chunk-W6NQJJK6.js";import{A as f,a as l,b,c,e as d,f as w,g as p,h as $,p as x,q as T,r as C,s as P,t as I,y as S}from"./chunk-JWGHF6JM.js";var{I:U}=w,D=t=>t;var M=t=>t.strings===void 0,E=()=>document.createComment(""),W=(t,i,e)=>{let r=t._$AA.parentNode,s=i===void 0?t._$AB:i._$AA;if(e===void 0){let o=r.insertBefore(E(),s),n=r.insertBefore(E(),s);e=new U(o,n,t,t.options)}else{let o=e._$AB.nextSibling,n=e._$AM,m=n!==t;if(m){let h;e._$AQ?.(t),e._$AM=t,e._$AP!==void 0&&(h=t._$AU)!==n._$AU&&e._$AP(h)}if(o!==s||m){let h=e._$AA;for(;h!==o;){let V=D(h).nextSibling;D(r).insertBefore(h,s),h=V}}}return e},K=(t,i,e=t)=>(t._$AI(i,e),t),B={},X=(t,i=B)=>t._$AH=i,Z=t=>t._$AH,ee=t=>{t._$AR(),t._$AA.remove()};var R={ATTRIBUTE:1,CHILD:2,PROPERTY:3,BOOLEAN_ATTRIBUTE:4,EVENT:5,ELEMENT:6},_=t=>(...i)=>({_$litDirective$:t,values:i}),g=class{constructor(i){}get _$AU(){return this._$AM._$AU}_$AT(i,e,r){this._$Ct=i,this._$AM=e,this._$Ci=r}_$AS(i,e){return this.update(i,e)}update(i,e){return this.render(...e)}};var u=(t,i)=>{let e=t._$AN;if(e===void 0)return!1;for(let r of e)r._$AO?.(i,!1),u(r,i);return!0},v=t=>{let i,e;do{if((i=t._$AM)===void 0)break;e=i._$AN,e.delete(t),t=i}while(e?.size===0)},L=t=>{for(let i;i=t._$AM;t=i){let e=i._$AN;if(e===void 0)i._$AN=e=new Set;else if(e.has(t))break;e.add(t),z(i)}};function O(t){this._$AN!==void 0?(v(this),this._$AM=t,L(this)):this._$AM=t}function q(t,i=!1,e=0){let r=this._$AH,s=this._$AN;if(s!==void 0&&s.size!==0)if(i)if(Array.isArray(r))for(let o=e;o<r.length;o++)u(r[o],!1),v(r[o]);else r!=null&&(u(r,!1),v(r));else u(this,t)}var z=t=>{t.type==R.CHILD&&(t._$AP??=q,t._$AQ??=O)},A=class extends g{constructor(){super(...arguments),this._$AN=void 0}_$AT(i,e,r){super._$AT(i,e,r),L(this),this.isConnected=i._$AU}_$AO(i,e=!0){i!==this.isConnected&&(this.isConnected=i,i?this.reconnected?.():this.disconnected?.()),e&&(u(this,i),v(this))}setValue(i){if(M(this._$Ct))this._$Ct._$AI(i,this);else{let e=[...this._$Ct._$AH];e[this._$Ci]=i,this._$Ct._$AI(e,this,0)}}disconnected(){}reconnected(){}};var N=2e4,G=f(t=>`Show all (${t} characters)`,t=>`显示全部（${t} 个字符）`),y=class extends A{#e;render(i,e,r){let s=i.length>N&&i!==this.#e,n=c`<button class="button" @click=${()=>{this.#e=i,this.setValue(this.render(i,e,r))}}>${G(r)(i.length.toLocaleString())}</button>`;return c`<pre tabindex="0">${e(s?i.slice(0,N):i)}</pre>${s?n:d}`}},H=_(y);var j=700,Q=f({title:t=>`Allow “${t}”?`,model:"Asked by the model",view:"Asked by the app",user:"Asked by you",api:"Asked through the API",destructive:"This tool can change or delete data.",unlabelled:"This tool does not say whether it changes data.",rule:"Your operator requires approval for this tool.",secondPerson:"Waiting for a second person to approve.",more:t=>`${t} more waiting`,approve:"Approve",always:"Always allow",deny:"Deny"},{title:t=>`允许“${t}”吗？`,model:"由模型发起",view:"由应用发起",user:"由你发起",api:"通过 API 发起",destructive:"此工具可能修改或删除数据。",unlabelled:"此工具未说明是否会修改数据。",rule:"管理员要求此工具须经批准。",secondPerson:"正在等待另一位审批人批准。",more:t=>`另有 ${t} 项待处理`,approve:"批准",always:"始终允许",deny:"拒绝"}),a=class extends x{constructor(){super(...arguments);this.conversationId="";this.skipViews=!1;this.locale="en";this.floating=!1;this.pending=[];this.armed=!1;this.error="";this.#e=new Set;this.#n=()=>{this.pending.length&&(this.renderRoot.querySelector(":popover-open")?.hidePopover(),this.#r(),this.requestUpdate())}}#e;#s;#o;#t;connectedCallback(){super.connectedCallback(),this.ownerDocument.addEventListener("casement-display-mode",this.#n,!0),this.hasUpdated&&this.#a()}disconnectedCallback(){super.disconnectedCallback(),this.ownerDocument.removeEventListener("casement-display-mode",this.#n,!0),this.#t?.()}willUpdate(e){(e.has("client")||e.has("conversationId"))&&(this.pending=[],this.#e.clear(),this.#a());let r=this.pending[0]?.ApprovalId;r!==this.#s&&(this.#s=r,this.error="",this.#r())}updated(){this.floating&&this.renderRoot.querySelector("section")?.togglePopover(!0)}#n;#a(){this.#t?.(),this.#t=this.client?.listen(e=>{if(e.Type==="approval.requested")this.#d(e.Approval);else if(e.Type==="approval.resolved")this.#i(e.ApprovalId);else if(e.Type==="connection"&&e.State==="online"&&this.pending.length){for(let{ApprovalId:r}of this.pending)this.#e.delete(r);this.pending=[]}})}#d(e){let{ApprovalId:r,ConversationId:s,ThreadId:o,MessageId:n}=e,m=this.threadId?o===this.threadId||n&&n===this.messageId:!(this.skipViews&&o);s!==this.conversationId||!m||this.#e.has(r)||(this.#e.add(r),C(this,"casement-approval",{approval:e})&&(this.pending=[...this.pending,e]))}#i(e){this.pending=this.pending.filter(({ApprovalId:r})=>r!==e)}#r(){this.armed=!1,clearTimeout(this.#o),this.#o=setTimeout(()=>{this.armed=!0},j)}#c(){this.armed||this.#r()}async#l({ApprovalId:e},r,s){this.renderRoot.querySelector("section")?.focus({preventScroll:!0});try{await this.client?.call("ResolveApproval",{ApprovalId:e,Decision:r,Always:s}),this.#i(e)}catch(o){let n=o;n.code==="ResourceNotFound"?this.#i(e):this.error=n.message}}render(){let e=this.pending[0];if(!e)return d;let r=Q(this.locale),s=(o,n,m)=>c`<button class="button ${n}" ?disabled=${!this.armed} @click=${()=>this.#l(e,"approve",m)}>${o}</button>`;return c`
<section role="alertdialog" aria-labelledby="title" aria-describedby="why" tabindex="-1"
popover=${this.floating?"manual":d} @pointerdown=${this.#c}>
<header role="alert">
${I(S)}
<div>
<strong id="title">${r.title(e.Title)}</strong>
<div class="muted">${r[e.Origin]} · <code>${e.PluginId} / ${e.ToolName}</code></div>
</div>
</header>
<p id="why">${r[e.Reason]} ${e.SecondPerson?c`<strong>${r.secondPerson}</strong>`:d}</p>
${H(e.Arguments,k,this.locale)}
${this.error?c`<p role="alert" class="error">${this.error}</p>`:d}
<footer>
<span class="muted">${this.pending.length>1?r.more(this.pending.length-1):d}</span>
<button class="button" @click=${()=>this.#l(e,"deny")}>${r.deny}</button>
${e.CanAlwaysAllow?s(r.always,"",!0):d}
${e.SecondPerson?d:s(r.approve,"primary")}
</footer>
</section>`}static{this.styles=[P,b`:host{display:block}section{display:grid;grid-template-columns:minmax(0,1fr);gap:10px;margin:8px 0;padding:14px 16px;border:1px solid color-mix(in srgb,var(--warning) 55%,var(--border));border-radius:var(--radius);outline:none;background:var(--bg);color:var(--text);font-size:.93em;overflow-wrap:anywhere}[popover]{inset:auto 12px 16px;width:auto;max-width:560px;margin:0 auto;box-shadow:var(--shadow)}header{display:flex;gap:10px}header .icon{margin-top:2px;color:var(--warning);font-size:1.3em}#title{font-size:1.08em}p{margin:0}pre{max-height:min(180px,22vh);padding:8px 12px;overflow:auto;border-radius:8px;background:var(--surface)}.error{color:var(--danger)}footer{display:flex;flex-wrap:wrap;align-items:center;justify-content:end;gap:8px}footer span{margin-right:auto}button{font-size:1em}button:disabled{pointer-events:none}`]}};l([p({attribute:!1})],a.prototype,"client",2),l([p({attribute:!1})],a.prototype,"conversationId",2),l([p({attribute:!1})],a.prototype,"threadId",2),l([p({attribute:!1})],a.prototype,"messageId",2),l([p({attribute:!1})],a.prototype,"skipViews",2),l([p({attribute:!1})],a.prototype,"locale",2),l([p({attribute:!1})],a.prototype,"floating",2),l([$()],a.prototype,"pending",2),l([$()],a.prototype,"armed",2),l([$()],a.prototype,"error",2);T("casement-approvals",a);export{M as a,W as b,K as c,X as d,Z as e,ee as f,R as g,_ as h,g as i,A as j,H as k,a as l};
/*! Bundled license information:

lit-html/directive-helpers.js:
  (**
   * @license
   * Copyright 2020 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)

lit-html/directive.js:
  (**
  * @license
  * Copyright 2017 Google LLC
  * SPDX-License-Identifier: BSD-3-Clause
  *)

lit-html/async-directive.js:
  (**
   * @license
   * Copyright 2017 Google LLC
   * SPDX-License-Identifier: BSD-3-Clause
   *)
*/
